#include "nn/cpu/layers.h"

#include <string.h>

#include "base/maths.h"

const float *nn_pad(const float *input, nn_shape in, int pad, float *scratch) {
    if (pad == 0)
        return input;
    const size_t row = (size_t)in.width * in.channels, side = (size_t)pad * in.channels;
    const size_t margin = pad * (row + 2 * side) + side; /* before the first pixel, and after the last */
    memset(scratch, 0, margin * sizeof(float));
    float *to = scratch + margin;
    for (int y = 0; y < in.height; y++, to += row + 2 * side) {
        memcpy(to, input + y * row, row * sizeof(float));
        memset(to + row, 0, (y + 1 < in.height ? 2 * side : margin) * sizeof(float));
    }
    return scratch;
}

nn_product nn_conv_product(const nn_node *conv, nn_shape in, const float *padded, const float *kernel, float *output) {
    const nn_window window = conv->window;
    const nn_shape out = conv->shape;
    const ptrdiff_t row = (ptrdiff_t)(in.width + 2 * window.pad) * in.channels;
    return (nn_product){
        .rows = out.height,
        .columns = out.width,
        .channels = out.channels,
        .runs = window.kernel,
        .steps = window.kernel * in.channels, /* one kernel row reads consecutive floats */
        .a = padded,
        .a_row = window.stride * row,
        .a_column = (ptrdiff_t)window.stride * in.channels,
        .a_run = row,
        .a_step = 1,
        .b = kernel,
        .out = output,
        .out_row = (ptrdiff_t)out.width * out.channels,
        .out_column = out.channels,
    };
}

/* Each output is 3/4 of the nearest input and 1/4 of the next nearest, along each axis; edges repeat. */
VECTORISED void nn_run_upsample(const float *input, nn_shape in, const float *addend, float *restrict scratch,
                                float *restrict output) {
    const int channels = in.channels, row = in.width * channels;
    for (int y = 0; y < 2 * in.height; y++) {
        const float *near = input + (size_t)(y / 2) * row;
        const float *far = input + (size_t)clamp_int(y / 2 + (y % 2 ? 1 : -1), 0, in.height - 1) * row;
        for (int i = 0; i < row; i++)
            scratch[i] = 0.75f * near[i] + 0.25f * far[i];
        float *out = output + (size_t)y * 2 * row;
        for (int x = 0; x < in.width; x++) {
            const float *here = scratch + x * channels;
            const float *left = x > 0 ? here - channels : here, *right = x + 1 < in.width ? here + channels : here;
#pragma omp simd
            for (int c = 0; c < channels; c++) {
                out[2 * x * channels + c] = 0.75f * here[c] + 0.25f * left[c];
                out[(2 * x + 1) * channels + c] = 0.75f * here[c] + 0.25f * right[c];
            }
        }
        if (addend)
            for (int i = 0; i < 2 * row; i++)
                out[i] += addend[(size_t)y * 2 * row + i];
    }
}

static ALWAYS_INLINE void shuffle_runs(const float *input, nn_shape in, int block, const int run, float *output) {
    for (int y = 0; y < in.height; y++)
        for (int block_row = 0; block_row < block; block_row++)
            for (int x = 0; x < in.width; x++, output += run)
                memcpy(output, input + ((size_t)y * in.width + x) * in.channels + block_row * run, run * sizeof(float));
}

void nn_run_pixel_shuffle(const float *input, nn_shape in, int block, float *output) {
    const int run = in.channels / block; /* floats that stay together: one row of a block */
    if (run == 4)                        /* a constant length turns each copy into a move or two */
        shuffle_runs(input, in, block, 4, output);
    else if (run == 8)
        shuffle_runs(input, in, block, 8, output);
    else
        shuffle_runs(input, in, block, run, output);
}

VECTORISED void nn_run_add(const float *input, const float *other, size_t count, float *output) {
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        output[i] = input[i] + other[i];
}

VECTORISED void nn_run_relu(const float *input, size_t count, float *output) {
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        output[i] = max_float(input[i], 0);
}

VECTORISED void nn_run_scale_shift(const float *input, nn_shape in, const float *scale, const float *shift,
                                   float *output) {
    for (size_t at = 0; at < nn_size(in); at += in.channels)
        for (int c = 0; c < in.channels; c++)
            output[at + c] = input[at + c] * scale[c] + shift[c];
}
