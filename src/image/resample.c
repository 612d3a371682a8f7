#include "image/resample.h"

#include <string.h>

#include "base/cpu.h"
#include "image/image.h"

typedef float quad __attribute__((vector_size(4 * sizeof(float))));

/* Which of the image's columns each window column averages. Their weights are in the resampler, `quads` to a column. */
typedef struct {
    int first, end; /* of the image's columns that are read at all */
    int quads;
    int starts[WINDOW_MAX_WIDTH]; /* counted from `first` */
} column_taps;

/* The first window pixel whose centre is at `edge` or past it. */
static int first_past(float edge, float origin, float scale, int count) {
    return (int)clamp(ceilf((edge - origin) / scale), 0, (float)count);
}

pixel_box window_box(const limbus_image *image, window view) {
    const pixel_box box = {first_past(-0.5f, view.left, view.scale, view.width),
                           first_past(-0.5f, view.top, view.scale, view.height),
                           first_past((float)image->width - 0.5f, view.left, view.scale, view.width),
                           first_past((float)image->height - 0.5f, view.top, view.scale, view.height)};
    return box.x0 < box.x1 && box.y0 < box.y1 ? box : (pixel_box){0};
}

static ALWAYS_INLINE pixel_span span_along(float origin, int index, float scale, int size) {
    return span_of(origin + (float)index * scale, scale, size);
}

static ALWAYS_INLINE void weigh_columns(resampler *memory, int image_width, window view, pixel_box box,
                                        column_taps *taps) {
    int widest = 1;
    for (int x = box.x0; x < box.x1; x++) {
        const pixel_span columns = span_along(view.left, x, view.scale, image_width);
        widest = max_int(widest, ceil_int(columns.to) - (int)columns.from);
    }
    taps->first = (int)span_along(view.left, box.x0, view.scale, image_width).from;
    taps->end = ceil_int(span_along(view.left, box.x1 - 1, view.scale, image_width).to);
    taps->quads = (widest + 3) / 4;
    float *weights = memory->weights;
    for (int x = box.x0; x < box.x1; x++) {
        const pixel_span columns = span_along(view.left, x, view.scale, image_width);
        const int start = max_int((int)columns.from, taps->first);
        const float share = 1 / (columns.to - columns.from);
        taps->starts[x - box.x0] = start - taps->first;
        for (int tap = 0; tap < 4 * taps->quads; tap++)
            *weights++ = share * span_overlap(columns, start + tap);
    }
    memset(memory->row + taps->end - taps->first, 0, 4 * taps->quads * sizeof(float));
}

/* Only the first and last rows count in part. Those between are added as integers, which is several times faster. */
static ALWAYS_INLINE void average_rows(resampler *memory, const limbus_image *image, pixel_span rows, int x0, int x1) {
    enum { MOST_ADDED = UINT16_MAX / UINT8_MAX };
    const int first = (int)rows.from, last = max_int(ceil_int(rows.to) - 1, first), count = x1 - x0;
    const float whole = 1 / (rows.to - rows.from), above = whole * span_overlap(rows, first);
    const float below = last > first ? whole * span_overlap(rows, last) : 0;
    const uint8_t *restrict top = image_row(image, first) + x0, *restrict bottom = image_row(image, last) + x0;
    float *restrict means = memory->row;
    uint16_t *restrict sums = memory->sums;
    for (int x = 0; x < count; x++)
        means[x] = above * (float)top[x] + below * (float)bottom[x];
    for (int y = first + 1; y < last;) {
        const int end = min_int(y + MOST_ADDED, last);
        const uint8_t *restrict pixels = image_row(image, y++) + x0;
        for (int x = 0; x < count; x++)
            sums[x] = pixels[x];
        for (const ptrdiff_t row = image->stride; y + 4 <= end; y += 4) {
            pixels = image_row(image, y) + x0;
            for (int x = 0; x < count; x++)
                sums[x] = (uint16_t)(sums[x] + pixels[x] + pixels[row + x] + pixels[2 * row + x] + pixels[3 * row + x]);
        }
        for (; y < end; y++) {
            pixels = image_row(image, y) + x0;
            for (int x = 0; x < count; x++)
                sums[x] = (uint16_t)(sums[x] + pixels[x]);
        }
        for (int x = 0; x < count; x++)
            means[x] += whole * (float)sums[x];
    }
}

static ALWAYS_INLINE quad weighted_quad(const resampler *memory, const column_taps *taps, int column, const int quads) {
    quad sum = {0};
    for (int i = 0; i < quads; i++) {
        quad values, weights;
        memcpy(&values, memory->row + taps->starts[column] + 4 * i, sizeof values);
        memcpy(&weights, memory->weights + 4 * (column * quads + i), sizeof weights);
        sum = i ? sum + values * weights : values * weights;
    }
    return sum;
}

static ALWAYS_INLINE quad add_pairs(quad a, quad b) {
    return __builtin_shufflevector(a, b, 0, 2, 4, 6) + __builtin_shufflevector(a, b, 1, 3, 5, 7);
}

static ALWAYS_INLINE void average_columns(const resampler *memory, const column_taps *taps, int count, const int quads,
                                          float *out) {
    int x = 0;
    for (; x + 4 <= count; x += 4) {
        const quad left = add_pairs(weighted_quad(memory, taps, x, quads), weighted_quad(memory, taps, x + 1, quads));
        const quad right =
            add_pairs(weighted_quad(memory, taps, x + 2, quads), weighted_quad(memory, taps, x + 3, quads));
        const quad means = add_pairs(left, right);
        memcpy(out + x, &means, sizeof means);
    }
    for (; x < count; x++) {
        const quad parts = weighted_quad(memory, taps, x, quads);
        out[x] = (parts[0] + parts[1]) + (parts[2] + parts[3]);
    }
}

static ALWAYS_INLINE void copy_pixels(const limbus_image *image, window view, pixel_box box, float *restrict grey) {
    for (int y = box.y0; y < box.y1; y++) {
        const uint8_t *restrict pixels = image_row(image, (int)view.top + y) + ((int)view.left + box.x0);
        for (int x = 0; x < box.x1 - box.x0; x++)
            grey[y * view.width + box.x0 + x] = pixels[x];
    }
}

VECTORISED pixel_box resample(resampler *memory, const limbus_image *image, window view, float *restrict grey) {
    const pixel_box box = window_box(image, view);
    const int count = box.x1 - box.x0;
    if (count < view.width || box.y1 - box.y0 < view.height)
        memset(grey, 0, (size_t)view.width * view.height * sizeof *grey);
    if (count == 0)
        return box;
    if (view.scale == 1 && view.left == floorf(view.left) && view.top == floorf(view.top)) {
        copy_pixels(image, view, box, grey);
        return box;
    }
    column_taps taps = {0};
    weigh_columns(memory, image->width, view, box, &taps);
    for (int y = box.y0; y < box.y1; y++) {
        average_rows(memory, image, span_along(view.top, y, view.scale, image->height), taps.first, taps.end);
        float *out = grey + (size_t)y * view.width + box.x0;
        if (taps.quads == 1)
            average_columns(memory, &taps, count, 1, out);
        else if (taps.quads == 2)
            average_columns(memory, &taps, count, 2, out);
        else
            average_columns(memory, &taps, count, taps.quads, out);
    }
    return box;
}

VECTORISED void standardise(float *grey, int width, int height, pixel_box box) {
    const int columns = box.x1 - box.x0;
    float sums[WINDOW_MAX_WIDTH], squares[WINDOW_MAX_WIDTH];
    double sum = 0, sum_of_squares = 0;
    for (int first = 0; first < columns; first += WINDOW_MAX_WIDTH) {
        const int count = min_int(columns - first, WINDOW_MAX_WIDTH);
        for (int x = 0; x < count; x++)
            sums[x] = squares[x] = 0;
        for (int y = box.y0; y < box.y1; y++) {
            const float *row = grey + y * width + box.x0 + first;
            for (int x = 0; x < count; x++) {
                sums[x] += row[x];
                squares[x] += square(row[x]);
            }
        }
        for (int x = 0; x < count; x++) {
            sum += sums[x];
            sum_of_squares += squares[x];
        }
    }
    const double count = max_int(columns * (box.y1 - box.y0), 1);
    const float mean = (float)(sum / count), gain = standard_gain(mean, (float)(sum_of_squares / count));
    for (int y = 0; y < height; y++) {
        float *row = grey + y * width;
        const int x0 = y >= box.y0 && y < box.y1 ? box.x0 : width, x1 = max_int(box.x1, x0);
        for (int x = 0; x < x0; x++)
            row[x] = 0;
        for (int x = x0; x < x1; x++)
            row[x] = (row[x] - mean) * gain;
        for (int x = x1; x < width; x++)
            row[x] = 0;
    }
}
