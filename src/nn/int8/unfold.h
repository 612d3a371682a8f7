/* From a convolution's float input to the cells that its taps read. int8_filter describes their layout. */
#pragma once

#include "base/maths.h"
#include "nn/int8/dot.h"

/* Adding it leaves a small number, rounded, in the lowest bits of a float. */
#define ROUNDER 8388608.0f

/* An input x is stored as the byte x * gain + zero. */
typedef struct {
    float gain;
    int zero;
} byte_scale;

/* The four bytes of a cell are each max(source * gain + lift, floor) + zero. */
typedef struct {
    const float *sources[4];
    float gains[4], lifts[4], floor, zero;
    bool shifted; /* or there is neither lift nor floor */
} cell_recipe;

static inline byte_scale scale_of_input(const int8_step *step, const float *arena) {
    float low = 0, high = 0;
    for (int c = 0; c < step->input.shape.channels; c++) {
        const float *range = arena + step->input.channels[c].range;
        const float a = step->scale ? range[0] * step->scale[c] + step->shift[c] : range[0];
        const float b = step->scale ? range[1] * step->scale[c] + step->shift[c] : range[1];
        low = min_float(min_float(a, b), low);
        high = max_float(max_float(a, b), high);
    }
    low = max_float(low, step->input_floor);
    const float gain = 254.5f / max_float(high - low, 1e-20f); /* the rest is for rounding the zero */
    return (byte_scale){gain, (int)clamp(0.75f - low * gain, 0, 255)};
}

static ALWAYS_INLINE void quantise_as(const cell_recipe *r, ptrdiff_t from, int count, float *cells,
                                      const bool shifted) {
    for (int i = 0; i < count; i += LANES) {
        words bytes[4];
        UNROLLED for (int b = 0; b < 4; b++) {
            const floats scaled = load(r->sources[b] + from + i) * r->gains[b];
            bytes[b] = (words)((shifted ? greater(scaled + r->lifts[b], splat(r->floor)) : scaled) + r->zero);
        }
        store(cells + i, (floats)low_bytes(bytes));
    }
}

static ALWAYS_INLINE void quantise(const cell_recipe *r, ptrdiff_t from, int count, float *cells) {
    if (r->shifted)
        quantise_as(r, from, count, cells, true);
    else
        quantise_as(r, from, count, cells, false);
}

static ALWAYS_INLINE void fill_cells(float *cells, int count, uint32_t cell) {
    for (int i = 0; i < count; i += LANES)
        store(cells + i, (floats)(cell + (words){0}));
}

/* For the cells of a group in `row`. Bytes that stand for no input get a gain of 0, and so hold the zero. */
static ALWAYS_INLINE cell_recipe recipe_for(const int8_step *step, const float *arena, byte_scale scale, int group,
                                            int row) {
    const nn_shape in = step->input.shape;
    const bool tall = step->filter.cells_hold_rows;
    cell_recipe r = {
        .floor = step->input_floor, .zero = ROUNDER + (float)(scale.zero + BYTE_OFFSET), .shifted = step->scale};
    UNROLLED for (int b = 0; b < 4; b++) {
        const int c = tall ? 0 : 4 * group + b, y = tall ? row + b : row;
        const bool real = c < in.channels && y >= 0 && y < in.height;
        r.sources[b] = arena + step->input.channels[real ? c : 0].plane + (real ? y * in.width : 0);
        r.gains[b] = !real ? 0 : r.shifted ? scale.gain * step->scale[c] : scale.gain;
        r.lifts[b] = real && r.shifted ? scale.gain * step->shift[c] : 0;
    }
    return r;
}

/* One group's input rows for a band, whole, in the order of their phases and slots. */
static ALWAYS_INLINE void stage_rows(const int8_step *step, const float *arena, byte_scale scale, int group, int top,
                                     int slots, uint32_t zero, float *staged) {
    const int8_filter *f = &step->filter;
    const int height = step->input.shape.height, width = step->input.shape.width, stride = step->window.stride;
    if (f->cells_hold_rows) {
        for (int slot = 0; slot < slots; slot++) {
            const cell_recipe r = recipe_for(step, arena, scale, group, top + slot * stride);
            quantise(&r, 0, width, staged + slot * width);
        }
        return;
    }
    const cell_recipe r = recipe_for(step, arena, scale, group, 0);
    if (stride == 1) {
        const int first = clamp_int(-top, 0, slots), end = clamp_int(height - top, first, slots);
        fill_cells(staged, first * width, zero);
        quantise(&r, (top + first) * width, (end - first) * width, staged + first * width);
        fill_cells(staged + end * width, (slots - end) * width, zero);
        return;
    }
    for (int phase = 0; phase < f->phases; phase++) {
        float *cells = staged + phase * f->slots * width;
        for (int y = top + phase; y < top + phase + slots * stride; y += stride, cells += width)
            if (y >= 0 && y < height)
                quantise(&r, y * width, width, cells);
            else
                fill_cells(cells, width, zero);
    }
}

static ALWAYS_INLINE void copy_strided(const float *from, const int stride, int count, float *to) {
    for (int i = 0; i < count; i += LANES)
        store(to + i, load_strided(from + i * stride, stride));
}

/* Column x of `cells` becomes column x * stride + shift of `staged`, or the zero if there is none. */
static ALWAYS_INLINE void spread_column(const int8_step *step, const float *staged, int rows, int shift, uint32_t zero,
                                        float *cells, const int stride) {
    const int from = step->input.shape.width, to = step->output.shape.width;
    if (from == stride * to)
        copy_strided(staged + shift, stride, rows * to, cells);
    else
        for (int row = 0; row < rows; row++)
            copy_strided(staged + row * from + shift, stride, to, cells + row * to);
    for (int x = 0; x < to && x * stride + shift < 0; x++)
        for (int row = 0; row < rows; row++)
            memcpy(cells + row * to + x, &zero, sizeof zero);
    for (int x = to - 1; x >= 0 && x * stride + shift >= from; x--)
        for (int row = 0; row < rows; row++)
            memcpy(cells + row * to + x, &zero, sizeof zero);
}

static inline void unfold_band(const int8_step *step, const float *arena, byte_scale scale, int first_row, int rows,
                               float *scratch) {
    const int8_filter *f = &step->filter;
    const nn_window w = step->window;
    const uint32_t zero = 0x01010101u * (uint32_t)(scale.zero ^ BYTE_OFFSET);
    const int slots = f->slots - f->band_rows + rows, all_slots = (f->phases - 1) * f->slots + slots;
    const bool staged_in_place = w.stride == 1 && step->input.shape.width == step->output.shape.width;
    for (int group = 0; group < f->groups; group++) {
        float *cells = scratch + f->cells + group * w.kernel * f->column_cells;
        float *staged = staged_in_place ? cells + w.pad * f->column_cells : scratch + f->staged;
        stage_rows(step, arena, scale, group, first_row * w.stride - w.pad, slots, zero, staged);
        for (int x = 0; x < w.kernel; x++, cells += f->column_cells) {
            if (cells == staged)
                continue;
            if (w.stride == 1)
                spread_column(step, staged, all_slots, x - w.pad, zero, cells, 1);
            else if (w.stride == 2)
                spread_column(step, staged, all_slots, x - w.pad, zero, cells, 2);
            else
                spread_column(step, staged, all_slots, x - w.pad, zero, cells, w.stride);
        }
    }
}
