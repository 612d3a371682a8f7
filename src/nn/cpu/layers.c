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

VECTORISED void nn_run_pool(const nn_node *pool, const float *restrict input, nn_shape in, float *restrict output) {
    const nn_window w = pool->window;
    const bool greatest = pool->op == NN_MAX_POOL;
    const float share = 1 / (float)(w.kernel * w.kernel);
    for (int top = -w.pad; top + w.kernel <= in.height + w.pad; top += w.stride)
        for (int left = -w.pad; left + w.kernel <= in.width + w.pad; left += w.stride, output += in.channels) {
            for (int c = 0; c < in.channels; c++)
                output[c] = greatest ? -INFINITY : 0;
            for (int y = max_int(top, 0); y < min_int(top + w.kernel, in.height); y++)
                for (int x = max_int(left, 0); x < min_int(left + w.kernel, in.width); x++) {
                    const float *pixel = input + ((size_t)y * in.width + x) * in.channels;
#pragma omp simd
                    for (int c = 0; c < in.channels; c++)
                        output[c] = greatest ? max_float(output[c], pixel[c]) : output[c] + share * pixel[c];
                }
        }
}

void nn_run_concat(const float *input, nn_shape in, const float *other, int channels, float *output) {
    const size_t first = in.channels, second = channels - in.channels;
    for (size_t pixel = 0; pixel < (size_t)in.height * in.width; pixel++, output += channels) {
        memcpy(output, input + pixel * first, first * sizeof(float));
        memcpy(output + first, other + pixel * second, second * sizeof(float));
    }
}

typedef struct {
    int first, count;
} input_span;

/* Along one axis, the inputs that a transposed convolution's `tap` sends inside the output. */
static input_span inputs_of_tap(nn_window w, int tap, int inputs, int outputs) {
    const int first = (max_int(w.pad - tap, 0) + w.stride - 1) / w.stride;
    return (input_span){first, min_int(inputs, (outputs + w.pad - tap + w.stride - 1) / w.stride) - first};
}

/* Each tap is a 1x1 convolution, added to every stride-th output. */
void nn_run_conv_transpose(const nn_node *node, const float *input, nn_shape in, const float *kernel, const float *bias,
                           nn_product_kernel *multiply, float *output) {
    const nn_window w = node->window;
    const nn_shape out = node->shape;
    for (size_t at = 0; at < nn_size(out); at += out.channels)
        for (int c = 0; c < out.channels; c++)
            output[at + c] = bias ? bias[c] : 0;
    for (int tap = 0; tap < w.kernel * w.kernel; tap++) {
        const input_span rows = inputs_of_tap(w, tap / w.kernel, in.height, out.height);
        const input_span columns = inputs_of_tap(w, tap % w.kernel, in.width, out.width);
        if (rows.count < 1 || columns.count < 1)
            continue;
        const int y = rows.first * w.stride - w.pad + tap / w.kernel;
        const int x = columns.first * w.stride - w.pad + tap % w.kernel;
        float *first = output + ((size_t)y * out.width + x) * out.channels;
        multiply(&(nn_product){
            .rows = rows.count,
            .columns = columns.count,
            .channels = out.channels,
            .runs = 1,
            .steps = in.channels,
            .a = input + ((size_t)rows.first * in.width + columns.first) * in.channels,
            .a_row = (ptrdiff_t)in.width * in.channels,
            .a_column = in.channels,
            .a_step = 1,
            .b = kernel + (size_t)tap * in.channels * out.channels,
            .addend = first,
            .out = first,
            .out_row = (ptrdiff_t)w.stride * out.width * out.channels,
            .out_column = (ptrdiff_t)w.stride * out.channels,
        });
    }
}
