/* Images of bytes, and planes of floats. */
#pragma once

#include "base/maths.h"
#include "limbus/limbus.h"

/* Black pixels, released by limbus_image_free. */
limbus_status image_new(int width, int height, limbus_image *image);
/* Checks a caller's view: its pixels, size and stride. */
limbus_status image_check(const limbus_image *image);
limbus_status image_check_size(int width, int height);
/* Whether a file has content, but of no image format. */
bool may_be_video(const char *path);
limbus_status image_write_png(const limbus_image *image, const char *path);

static inline uint8_t *image_row(const limbus_image *image, int y) {
    return image->pixels + y * image->stride;
}

/* One channel of a dense float array, borrowed. */
typedef struct {
    const float *values;
    int width, height;
    int step; /* floats from one pixel to the next */
} plane;

HOST_DEVICE static inline float plane_at(plane p, int x, int y) {
    return p.values[(y * p.width + x) * p.step];
}

/* The four pixels around a point, for bilinear sampling. Beyond an edge, the edge repeats. */
typedef struct {
    int x0, x1, y0, y1;
    float across, down;
} neighbours;

HOST_DEVICE static inline neighbours neighbours_of(float x, float y, int width, int height) {
    x = clamp(x, 0, (float)(width - 1));
    y = clamp(y, 0, (float)(height - 1));
    const int x0 = (int)x, y0 = (int)y;
    return (neighbours){x0, min_int(x0 + 1, width - 1), y0, min_int(y0 + 1, height - 1), x - (float)x0, y - (float)y0};
}

HOST_DEVICE static inline float plane_sample(plane p, float x, float y) {
    const neighbours n = neighbours_of(x, y, p.width, p.height);
    return mix(mix(plane_at(p, n.x0, n.y0), plane_at(p, n.x1, n.y0), n.across),
               mix(plane_at(p, n.x0, n.y1), plane_at(p, n.x1, n.y1), n.across), n.down);
}

static inline float image_sample(const limbus_image *image, float x, float y) {
    const neighbours n = neighbours_of(x, y, image->width, image->height);
    const uint8_t *above = image_row(image, n.y0), *below = image_row(image, n.y1);
    return mix(mix(above[n.x0], above[n.x1], n.across), mix(below[n.x0], below[n.x1], n.across), n.down);
}
