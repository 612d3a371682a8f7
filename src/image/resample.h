/* Cutting a scaled window out of an image. */
#pragma once

#include "base/maths.h"
#include "limbus/limbus.h"

enum { WINDOW_MAX_WIDTH = 2048 };

/* A grid laid over an image. Its pixel (x, y) is centred on the image's (left + x * scale, top + y * scale). */
typedef struct {
    float left, top, scale;
    int width, height;
} window;

static inline window window_centred(float x, float y, float scale, int width, int height) {
    return (window){x - scale * (float)(width - 1) / 2, y - scale * (float)(height - 1) / 2, scale, width, height};
}

/* The whole image, as large as fits, in the middle of the window. */
static inline window window_fitting(const limbus_image *image, int width, int height) {
    const float across = (float)image->width / (float)width, down = (float)image->height / (float)height;
    return window_centred((float)(image->width - 1) / 2, (float)(image->height - 1) / 2, across > down ? across : down,
                          width, height);
}

/* Columns x0 to x1 - 1 of rows y0 to y1 - 1. */
typedef struct {
    int x0, y0, x1, y1;
} pixel_box;

/* The part of the window that lies on the image: all 0 if there is none. */
pixel_box window_box(const limbus_image *image, window view);

/* The stretch of an axis that a window pixel averages, where image pixel i runs from i to i + 1. */
typedef struct {
    float from, to;
} pixel_span;

HOST_DEVICE static inline pixel_span span_of(float centre, float scale, int size) {
    const float half = max_float(scale, 1) / 2;
    const pixel_span s = {clamp(centre + 0.5f - half, 0, (float)size), clamp(centre + 0.5f + half, 0, (float)size)};
    return s;
}

HOST_DEVICE static inline float span_overlap(pixel_span s, int pixel) {
    return max_float(min_float(s.to, (float)(pixel + 1)) - max_float(s.from, (float)pixel), 0);
}

/* Working memory for one thread. Most of it is touched only for the widest images. */
typedef struct {
    float row[2 * LIMBUS_MAX_IMAGE_SIDE + 8];
    uint16_t sums[LIMBUS_MAX_IMAGE_SIDE];
    float weights[2 * LIMBUS_MAX_IMAGE_SIDE + 8 * WINDOW_MAX_WIDTH];
} resampler;

/* Averages the image over each pixel of the window; where that is the smaller, interpolates bilinearly.
 * Returns the part of the window that lies on the image. The rest is set to 0. */
pixel_box resample(resampler *memory, const limbus_image *image, window view, float *grey);

/* Gives the pixels in `box` mean 0 and deviation 1, and sets the rest to 0: what the networks take. Grey is 0 to 255.
 */
void standardise(float *grey, int width, int height, pixel_box box);

/* One grey level is added to the deviation, so that a blank stays blank. */
HOST_DEVICE static inline float standard_gain(float mean, float mean_square) {
    return 1 / (1 + sqrtf(max_float(mean_square - square(mean), 0)));
}

static inline limbus_circle circle_in_image(window view, limbus_circle c) {
    return (limbus_circle){view.left + c.x * view.scale, view.top + c.y * view.scale, c.r * view.scale};
}
