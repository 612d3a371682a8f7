#include "nn/int8/filter.h"

#include <stdlib.h>
#include <string.h>

#include "base/maths.h"

enum {
    BAND_CELLS = 24576,
    LEAST_BAND_ROWS = 6,
    /* Four weights that meet in 16 bits sum to 128 at most on either side of 0. Rounding moves each by up to 1. */
    GREATEST_SUM = 124,
};

static const float CARRIED_SHARE = 0.75f;

static int divide_up(int count, int size) {
    return (count + size - 1) / size;
}

static int kernel_rows_of_cells(const int8_step *step) {
    return step->filter.cells_hold_rows ? divide_up(step->window.kernel, 4) : step->window.kernel;
}

/* Where a weight goes: 4 * tap + byte. Taps that are paired lie apart in the kernel, and so seldom share a sign. */
static int place_of(const int8_step *step, int y, int x, int channel) {
    const int8_filter *f = &step->filter;
    return f->cells_hold_rows ? x * kernel_rows_of_cells(step) * 4 + y
                              : (x * step->window.kernel + y) * f->groups * 4 + channel;
}

static size_t lay_out_band(int8_step *step) {
    int8_filter *f = &step->filter;
    const nn_shape in = step->input.shape, out = step->output.shape;
    const int kernel = step->window.kernel, stride = step->window.stride;
    f->cells_hold_rows = in.channels == 1 && 4 % stride == 0;
    f->groups = divide_up(in.channels, 4);
    f->phases = f->cells_hold_rows ? 1 : min_int(stride, kernel);
    f->taps = divide_up(f->groups * kernel * kernel_rows_of_cells(step), 2) * 2;
    const size_t row_cells = (size_t)f->groups * kernel * f->phases * out.width;
    f->band_rows = min_int(max_int((int)(BAND_CELLS / row_cells) / 6 * 6, LEAST_BAND_ROWS), out.height);
    f->slots = f->band_rows + (kernel_rows_of_cells(step) - 1) * (f->cells_hold_rows ? 4 : 1) / stride;
    f->column_cells = int8_pitch((size_t)f->phases * f->slots * out.width);
    f->staged = round_to_vector(3 * ((size_t)out.channels + 1) + NN_MAX_KERNEL);
    f->cells = f->staged + int8_pitch((size_t)f->phases * f->slots * in.width);
    return f->cells + f->groups * kernel * f->column_cells + (size_t)(stride + 1) * VECTOR_FLOATS + kernel;
}

static void point_taps(int8_step *step) {
    int8_filter *f = &step->filter;
    const nn_window w = step->window;
    for (int x = 0; x < w.kernel; x++)
        for (int y = 0; y < w.kernel; y += f->cells_hold_rows ? 4 : 1)
            for (int group = 0; group < f->groups; group++)
                f->offsets[place_of(step, y, x, 4 * group) / 4] =
                    (int32_t)((group * w.kernel + x) * f->column_cells +
                              (size_t)(y % w.stride * f->slots + y / w.stride) * step->output.shape.width);
}

/* `block` is [place][channel of the block]. */
static ALWAYS_INLINE void find_scales(const float *block, int taps, float *restrict scales) {
    float peaks[INT8_BLOCK] = {0};
    for (int half = 0; half < taps; half++) {
        const float *a = block + (half / 2 * 8 + half % 2 * 2) * INT8_BLOCK, *b = a + 4 * INT8_BLOCK;
#pragma omp simd
        for (int c = 0; c < INT8_BLOCK; c++) {
            const float sum = a[c] + a[INT8_BLOCK + c] + b[c] + b[INT8_BLOCK + c];
            const float size = fabsf(a[c]) + fabsf(a[INT8_BLOCK + c]) + fabsf(b[c]) + fabsf(b[INT8_BLOCK + c]);
            peaks[c] = max_float((size + fabsf(sum)) / 2, peaks[c]);
        }
    }
    for (int c = 0; c < INT8_BLOCK; c++)
        scales[c] = max_float(peaks[c], 1e-20f) / GREATEST_SUM;
}

/* Most of each rounding error is carried to the next weight along a path that snakes over the kernel. Neighbouring
 * pixels are much alike, so the errors cancel. */
VECTORISED static void pack_block(int8_step *step, const float *kernel, int first, float *restrict block) {
    int8_filter *f = &step->filter;
    const int side = step->window.kernel, inputs = step->input.shape.channels, outputs = step->output.shape.channels;
    for (int y = 0; y < side; y++)
        for (int x = 0; x < side; x++)
            for (int input = 0; input < inputs; input++)
                memcpy(block + place_of(step, y, x, input) * INT8_BLOCK,
                       kernel + ((size_t)(y * side + x) * inputs + input) * outputs + first,
                       INT8_BLOCK * sizeof(float));
    find_scales(block, f->taps, f->scales + first);
    float carried[INT8_BLOCK] = {0}, sums[INT8_BLOCK] = {0}, inverses[INT8_BLOCK];
    for (int c = 0; c < INT8_BLOCK; c++)
        inverses[c] = 1 / f->scales[first + c];
    for (int input = 0; input < inputs; input++)
        for (int y = 0; y < side; y++)
            for (int along = 0; along < side; along++) {
                const int place = place_of(step, y, y % 2 ? side - 1 - along : along, input);
                uint32_t *restrict cells = f->weights + (size_t)first * f->taps + place / 4 * INT8_BLOCK;
#pragma omp simd
                for (int c = 0; c < INT8_BLOCK; c++) {
                    const float wanted = clamp(block[place * INT8_BLOCK + c] * inverses[c] + carried[c], -127, 127);
                    const int rounded = (int)(wanted + 128.5f) - 128;
                    carried[c] = CARRIED_SHARE * (wanted - (float)rounded);
                    sums[c] += (float)rounded;
                    cells[c] |= (uint32_t)(rounded & 255) << place % 4 * 8;
                }
            }
    for (int c = 0; c < INT8_BLOCK; c++) {
        f->sums[first + c] = sums[c];
        f->scales[first + c] = first + c < outputs ? f->scales[first + c] : 0;
    }
}

size_t int8_filter_make(int8_step *step, const float *kernel) {
    int8_filter *f = &step->filter;
    const size_t scratch = lay_out_band(step);
    const int channels = divide_up(step->output.shape.channels, INT8_BLOCK) * INT8_BLOCK;
    f->offsets = calloc(f->taps, sizeof *f->offsets);
    f->weights = (uint32_t *)floats_new((size_t)channels * f->taps);
    f->scales = floats_new(channels);
    f->sums = floats_new(channels);
    float *block = floats_new((size_t)4 * f->taps * INT8_BLOCK);
    const bool allocated = f->offsets && f->weights && f->scales && f->sums && block;
    if (allocated)
        point_taps(step);
    for (int first = 0; allocated && first < channels; first += INT8_BLOCK)
        pack_block(step, kernel, first, block);
    free(block);
    return allocated ? scratch : 0;
}

void int8_filter_free(int8_filter *filter) {
    free(filter->offsets);
    free(filter->weights);
    free(filter->scales);
    free(filter->sums);
}

/* Output stride * y + phase takes input y + d through tap phase + pad - stride * d. */
float *int8_untranspose(const nn_step *transposed, const float *kernel, nn_window *window) {
    const nn_window t = transposed->node.window;
    const int inputs = transposed->in.channels, outputs = transposed->node.shape.channels;
    const int before = (t.kernel - 1 - t.pad) / t.stride, side = before + (t.stride - 1 + t.pad) / t.stride + 1;
    const int phases = t.stride * t.stride;
    *window = (nn_window){.kernel = side, .stride = 1, .pad = before};
    float *result = floats_new((size_t)side * side * inputs * phases * outputs);
    for (int tap = 0; result && tap < side * side; tap++)
        for (int phase = 0; phase < phases; phase++) {
            const int y = phase / t.stride + t.pad - t.stride * (tap / side - before);
            const int x = phase % t.stride + t.pad - t.stride * (tap % side - before);
            for (int input = 0; y >= 0 && y < t.kernel && x >= 0 && x < t.kernel && input < inputs; input++)
                memcpy(result + (((size_t)tap * inputs + input) * phases + phase) * outputs,
                       kernel + ((size_t)(y * t.kernel + x) * inputs + input) * outputs, outputs * sizeof(float));
        }
    return result;
}
