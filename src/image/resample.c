#include "image/resample.h"

#include <string.h>

#include "base/cpu.h"
#include "image/image.h"

/* The stretch of an axis that a window pixel averages, where image pixel i runs from i to i + 1. */
typedef struct {
    float from, to;
} span;

static span span_of(float centre, float scale, int size) {
    const float half = max_float(scale, 1) / 2;
    return (span){clamp(centre + 0.5f - half, 0, (float)size), clamp(centre + 0.5f + half, 0, (float)size)};
}

static inline float overlap(span s, int pixel) {
    return max_float(min_float(s.to, (float)(pixel + 1)) - max_float(s.from, (float)pixel), 0);
}

/* The first window pixel whose centre is at `edge` or past it. */
static int first_past(float edge, float origin, float scale, int count) {
    return (int)clamp(ceilf((edge - origin) / scale), 0, (float)count);
}

/* Only the first and last rows count in part. Those between are added as integers, which is several times faster. */
static ALWAYS_INLINE void average_rows(resampler *memory, const limbus_image *image, span rows, int x0, int x1) {
    enum { MOST_ADDED = UINT16_MAX / UINT8_MAX };
    const int first = (int)rows.from, last = max_int(-floor_int(-rows.to) - 1, first);
    const float whole = 1 / (rows.to - rows.from), above = whole * overlap(rows, first);
    const float below = last > first ? whole * overlap(rows, last) : 0;
    const uint8_t *restrict top = image_row(image, first), *restrict bottom = image_row(image, last);
    float *restrict means = memory->row;
    uint16_t *restrict sums = memory->sums;
    for (int x = x0; x < x1; x++)
        means[x] = above * (float)top[x] + below * (float)bottom[x];
    for (int y = first + 1; y < last;) {
        memset(sums + x0, 0, (x1 - x0) * sizeof *sums);
        for (const int end = min_int(y + MOST_ADDED, last); y < end; y++) {
            const uint8_t *restrict pixels = image_row(image, y);
            for (int x = x0; x < x1; x++)
                sums[x] = (uint16_t)(sums[x] + pixels[x]);
        }
        for (int x = x0; x < x1; x++)
            means[x] += whole * (float)sums[x];
    }
}

VECTORISED pixel_box resample(resampler *memory, const limbus_image *image, window view, float *restrict grey) {
    memset(grey, 0, (size_t)view.width * view.height * sizeof *grey);
    const pixel_box box = {first_past(-0.5f, view.left, view.scale, view.width),
                           first_past(-0.5f, view.top, view.scale, view.height),
                           first_past((float)image->width - 0.5f, view.left, view.scale, view.width),
                           first_past((float)image->height - 0.5f, view.top, view.scale, view.height)};
    if (box.x0 >= box.x1 || box.y0 >= box.y1)
        return (pixel_box){0};
    float from[WINDOW_MAX_WIDTH], to[WINDOW_MAX_WIDTH];
    int taps = 0;
    for (int x = box.x0; x < box.x1; x++) {
        const span columns = span_of(view.left + (float)x * view.scale, view.scale, image->width);
        from[x] = columns.from;
        to[x] = columns.to;
        taps = max_int(taps, -floor_int(-columns.to) - (int)columns.from);
    }
    const int first = (int)span_of(view.left + (float)box.x0 * view.scale, view.scale, image->width).from;
    const int end = (int)ceilf(span_of(view.left + (float)(box.x1 - 1) * view.scale, view.scale, image->width).to);
    const float *sums = memory->row;
    for (int y = box.y0; y < box.y1; y++) {
        average_rows(memory, image, span_of(view.top + (float)y * view.scale, view.scale, image->height), first, end);
        float *restrict out = grey + (size_t)y * view.width;
        for (int tap = 0; tap < taps; tap++)
            for (int x = box.x0; x < box.x1; x++) {
                const int column = (int)from[x] + tap;
                out[x] += overlap((span){from[x], to[x]}, column) * sums[min_int(column, end - 1)];
            }
        for (int x = box.x0; x < box.x1; x++)
            out[x] /= to[x] - from[x];
    }
    return box;
}

VECTORISED void standardise(float *grey, int width, int height, pixel_box box) {
    double sum = 0, sum_of_squares = 0;
    for (int y = box.y0; y < box.y1; y++) {
        float row_sum = 0, row_squares = 0;
#pragma omp simd reduction(+ : row_sum, row_squares)
        for (int x = box.x0; x < box.x1; x++) {
            row_sum += grey[y * width + x];
            row_squares += square(grey[y * width + x]);
        }
        sum += row_sum;
        sum_of_squares += row_squares;
    }
    const double count = max_int((box.x1 - box.x0) * (box.y1 - box.y0), 1);
    const float mean = (float)(sum / count);
    /* One grey level is added to the deviation, so that a blank stays blank. */
    const float gain = 1 / (1 + sqrtf(max_float((float)(sum_of_squares / count) - square(mean), 0)));
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            const int inside = (y >= box.y0) & (y < box.y1) & (x >= box.x0) & (x < box.x1);
            grey[y * width + x] = inside ? (grey[y * width + x] - mean) * gain : 0;
        }
}
