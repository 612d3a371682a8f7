/* The steps between convolutions, a plane at a time. Compiled once for each instruction set.
 * Rows and planes are written in order, in whole vectors: what overruns one is overwritten by the next. */
#include "base/maths.h"
#include "nn/int8/program.h"
#include "nn/int8/range.h"

enum { MOST_ZIPPED = 8 };

static ALWAYS_INLINE floats finished(floats values, const float *addend, int at, float floor) {
    return greater(addend ? values + load(addend + at) : values, splat(floor));
}

static void import(const int8_step *step, const float *pixels, float *output) {
    const nn_shape shape = step->output.shape;
    const int count = shape.height * shape.width, stride = shape.channels;
    int i = 0;
    for (; i + LANES < count; i += LANES)
        store(output + i, load_strided(pixels + i * stride, stride));
    for (; i < count; i++)
        output[i] = pixels[i * stride];
}

static void combine(const int8_step *step, int channel, const float *input, const float *addend, float *output) {
    const float scale = step->scale ? step->scale[channel] : 1, shift = step->scale ? step->shift[channel] : 0;
    const float floor = step->floor;
    const int count = step->output.shape.height * step->output.shape.width;
    for (int i = 0; i < count; i += LANES)
        store(output + i, finished(load(input + i) * scale + shift, addend, i, floor));
}

/* Each output is 3/4 of the nearest input and 1/4 of the next nearest, along each axis; edges repeat. */
static void upsample(const int8_step *step, const float *input, const float *addend, float *wide, float *output) {
    const int height = step->input.shape.height, narrow = step->input.shape.width, width = 2 * narrow;
    const float floor = step->floor;
    for (int i = 0; i < height * narrow; i += LANES) { /* gives a quarter of each value */
        const floats near = load(input + i) * 0.1875f;
        const floats left = near + load(input + i - 1) * 0.0625f, right = near + load(input + i + 1) * 0.0625f;
        store(wide + 2 * i, zip_low(left, right));
        store(wide + 2 * i + LANES, zip_high(left, right));
    }
    for (int y = 0; y < height; y++) {
        wide[y * width] = input[y * narrow] / 4;
        wide[(y + 1) * width - 1] = input[(y + 1) * narrow - 1] / 4;
    }
    for (int y = 0; y < 2 * height; y++) {
        const float *near = wide + y / 2 * width, *far = wide + clamp_int(y / 2 + y % 2 * 2 - 1, 0, height - 1) * width;
        for (int x = 0; x < width; x += LANES)
            store(output + y * width + x, finished(load(near + x) * 3 + load(far + x), addend, y * width + x, floor));
    }
}

/* Down the columns into padded rows of `scratch`, then along those. */
static ALWAYS_INLINE void pool(const int8_step *step, const float *input, float *scratch, float *output,
                               const bool greatest) {
    const nn_shape in = step->input.shape, out = step->output.shape;
    const nn_window w = step->window;
    const int padded = in.width + 2 * w.pad;
    const float share = greatest ? 1 : 1 / (float)(w.kernel * w.kernel), floor = step->floor;
    for (int y = 0; y < out.height; y++) {
        const int top = y * w.stride - w.pad, first = max_int(top, 0), end = min_int(top + w.kernel, in.height);
        float *row = scratch + y * padded;
        for (int x = 0; x < in.width; x += LANES) {
            floats pooled = load(input + first * in.width + x);
            for (int i = first + 1; i < end; i++)
                pooled = greatest ? greater(pooled, load(input + i * in.width + x))
                                  : pooled + load(input + i * in.width + x);
            store(row + w.pad + x, pooled);
        }
        for (int x = 0; x < w.pad; x++)
            row[x] = row[padded - 1 - x] = greatest ? -INFINITY : 0;
    }
    for (int y = 0; y < out.height; y++)
        for (int x = 0; x < out.width; x += LANES) {
            const float *from = scratch + y * padded + x * w.stride;
            floats pooled = load_strided(from, w.stride);
            for (int i = 1; i < w.kernel; i++)
                pooled = greatest ? greater(pooled, load_strided(from + i, w.stride))
                                  : pooled + load_strided(from + i, w.stride);
            store(output + y * out.width + x, finished(pooled * share, NULL, 0, floor));
        }
}

static ALWAYS_INLINE void zip_planes(const float *arena, const int8_channel *channels, int apart, const int planes,
                                     int count, float *output) {
    const float *from[MOST_ZIPPED];
    UNROLLED for (int p = 0; p < planes; p++) from[p] = arena + channels[p * apart].plane;
    for (int i = 0; i < count; i += LANES) {
        floats now[MOST_ZIPPED], next[MOST_ZIPPED];
        UNROLLED for (int p = 0; p < planes; p++) now[p] = load(from[p] + i);
        UNROLLED for (int left = planes; left > 1; left /= 2) {
            UNROLLED for (int p = 0; p < planes / 2; p++) {
                next[2 * p] = zip_low(now[p], now[p + planes / 2]);
                next[2 * p + 1] = zip_high(now[p], now[p + planes / 2]);
            }
            UNROLLED for (int p = 0; p < planes; p++) now[p] = next[p];
        }
        UNROLLED for (int p = 0; p < planes; p++) store(output + i * planes + p * LANES, now[p]);
    }
}

/* Takes one value in turn from each of the planes channels[0], channels[apart], ..., `count` times. */
static void interleave(const float *arena, const int8_channel *channels, int apart, int planes, int count,
                       float *output) {
    if (planes == 1)
        zip_planes(arena, channels, apart, 1, count, output);
    else if (planes == 2)
        zip_planes(arena, channels, apart, 2, count, output);
    else if (planes == 4)
        zip_planes(arena, channels, apart, 4, count, output);
    else if (planes == MOST_ZIPPED)
        zip_planes(arena, channels, apart, MOST_ZIPPED, count, output);
    else
        for (int i = 0; i < count; i++)
            for (int p = 0; p < planes; p++)
                output[i * planes + p] = arena[channels[p * apart].plane + i];
}

/* The output may be cropped, below and on the right. */
static void shuffle(const int8_step *step, const float *arena, int channel, float *output) {
    const nn_shape in = step->input.shape, out = step->output.shape;
    const int block = step->window.stride;
    for (int y = 0; y < out.height; y++)
        interleave(arena + y / block * in.width, step->input.channels + y % block * block * out.channels + channel,
                   out.channels, block, in.width, output + y * out.width);
}

static void export(const int8_step *step, const float *arena, float *output) {
    const nn_shape in = step->input.shape;
    const int block = step->window.stride, run = in.channels / block;
    for (int y = 0; y < in.height; y++)
        for (int block_row = 0; block_row < block; block_row++, output += in.width * run)
            interleave(arena + y * in.width, step->input.channels + block_row * run, 1, run, in.width, output);
}

void FOR_THIS_ISA(int8_transform)(const int8_step *step, float *arena, float *scratch) {
    const nn_shape out = step->output.shape;
    if (step->op == INT8_EXPORT) {
        export(step, arena, arena + step->output.channels[0].plane);
        return;
    }
    for (int c = 0; c < out.channels; c++) {
        const float *input = step->op == INT8_IMPORT ? arena + c : arena + step->input.channels[c].plane;
        const float *addend = step->addend.channels ? arena + step->addend.channels[c].plane : NULL;
        float *output = arena + step->output.channels[c].plane;
        if (step->op == INT8_IMPORT)
            import(step, input, output);
        else if (step->op == INT8_COMBINE)
            combine(step, c, input, addend, output);
        else if (step->op == INT8_UPSAMPLE)
            upsample(step, input, addend, scratch, output);
        else if (step->op == INT8_MAX_POOL)
            pool(step, input, scratch, output, true);
        else if (step->op == INT8_AVERAGE_POOL)
            pool(step, input, scratch, output, false);
        else
            shuffle(step, arena, c, output);
        measure_range(output, out.height * out.width, arena + step->output.channels[c].range);
    }
}
