/* The layers without weights, in training mode. */
#include <string.h>

#include "base/maths.h"
#include "lab/gradients.h"
#include "nn/dropout.h"

static float *summed_gradient(const layer_pass *p) {
    return p->accumulate ? p->input_gradient
                         : memset(p->input_gradient, 0, p->samples * nn_size(p->in) * sizeof(float));
}

VECTORISED void relu_backward(const layer_pass *p) {
    float *restrict dx = summed_gradient(p);
    const size_t size = p->samples * nn_size(p->in);
    for (size_t i = 0; i < size; i++)
        dx[i] += p->output_gradient[i] * (float)(p->input[i] > 0);
}

/* An input gave 3/4 to its own two outputs and 1/4 to the next on either side; at an edge, to its own again. */
VECTORISED void upsample_backward(const layer_pass *p) {
    const int channels = p->in.channels, width = p->in.width, height = p->in.height, row = 2 * width * channels;
    float *dx = summed_gradient(p), *restrict gathered = p->scratch;
    for (int sample = 0; sample < p->samples; sample++)
        for (int y = 0; y < height; y++) {
            const float *own = p->output_gradient + ((size_t)sample * height + y) * 2 * row;
            const float *above = y > 0 ? own - row : own, *below = own + (y + 1 < height ? 2 : 1) * row;
            for (int i = 0; i < row; i++)
                gathered[i] = 0.75f * (own[i] + own[row + i]) + 0.25f * (above[i] + below[i]);
            for (int x = 0; x < width; x++, dx += channels) {
                const float *here = gathered + 2 * x * channels;
                const float *left = x > 0 ? here - channels : here, *right = here + (x + 1 < width ? 2 : 1) * channels;
#pragma omp simd
                for (int c = 0; c < channels; c++)
                    dx[c] += 0.75f * (here[c] + here[channels + c]) + 0.25f * (left[c] + right[c]);
            }
        }
}

void pixel_shuffle_backward(const layer_pass *p) {
    const int block = p->node->window.stride, run = p->in.channels / block;
    float *restrict dx = summed_gradient(p);
    const float *dy = p->output_gradient;
    for (int y = 0; y < p->samples * p->in.height; y++)
        for (int block_row = 0; block_row < block; block_row++)
            for (int x = 0; x < p->in.width; x++)
                for (int i = 0; i < run; i++)
                    dx[((size_t)y * p->in.width + x) * p->in.channels + block_row * run + i] += *dy++;
}

/* A tap of the window at a time, over a row of outputs. What a max pool has not yet given away is in `unspent`, so that
 * only the first input to equal the output gets its gradient. */
static ALWAYS_INLINE void unpool_tap(const layer_pass *p, size_t input_row, int tap_column, const float *pooled,
                                     float *restrict unspent, const bool greatest, const int channels) {
    const nn_window w = p->node->window;
    const float share = 1 / (float)(w.kernel * w.kernel);
    const float *restrict input = p->input + input_row;
    float *restrict dx = p->input_gradient + input_row;
    for (int x = 0, column = tap_column - w.pad; x < p->node->shape.width && column < p->in.width;
         x++, column += w.stride) {
        if (column < 0)
            continue;
#pragma omp simd
        for (int c = 0; c < channels; c++) {
            const int in = column * channels + c, out = x * channels + c;
            const float given = greatest ? (input[in] == pooled[out] ? unspent[out] : 0) : share * unspent[out];
            dx[in] += given;
            unspent[out] -= greatest ? given : 0;
        }
    }
}

VECTORISED void pool_backward(const layer_pass *p) {
    const nn_window w = p->node->window;
    const nn_shape in = p->in, out = p->node->shape;
    const size_t row = (size_t)out.width * out.channels;
    summed_gradient(p);
    for (int y = 0; y < p->samples * out.height; y++) {
        float *unspent = memcpy(p->scratch, p->output_gradient + y * row, row * sizeof(float));
        for (int tap = 0; tap < w.kernel * w.kernel; tap++) {
            const int source = y % out.height * w.stride - w.pad + tap / w.kernel;
            const size_t input_row = ((size_t)(y / out.height) * in.height + source) * in.width * in.channels;
            if (source < 0 || source >= in.height)
                continue;
            if (p->node->op == NN_AVERAGE_POOL)
                unpool_tap(p, input_row, tap % w.kernel, p->output + y * row, unspent, false, in.channels);
            else if (in.channels == 4) /* too few for the general loop's vectors */
                unpool_tap(p, input_row, tap % w.kernel, p->output + y * row, unspent, true, 4);
            else
                unpool_tap(p, input_row, tap % w.kernel, p->output + y * row, unspent, true, in.channels);
        }
    }
}

VECTORISED void concat_backward(const layer_pass *p, int first_channel) {
    const int channels = p->in.channels;
    const bool accumulate = p->accumulate;
    const float *restrict dy = p->output_gradient + first_channel;
    float *restrict dx = p->input_gradient;
    for (size_t at = 0; at < p->samples * nn_size(p->in); at += channels, dy += p->node->shape.channels)
#pragma omp simd
        for (int c = 0; c < channels; c++)
            dx[at + c] = accumulate ? dx[at + c] + dy[c] : dy[c];
}

VECTORISED void dropout_forward(const layer_pass *p) {
    const layer_pass pass = *p; /* a copy that stores cannot alias */
    const float rate = p->node->rate;
    const size_t size = p->samples * nn_size(p->in);
#pragma omp simd
    for (size_t i = 0; i < size; i++)
        pass.output[i] = pass.input[i] * nn_dropout_gain(pass.seed, (uint32_t)i, rate);
}

VECTORISED void dropout_backward(const layer_pass *p) {
    const layer_pass pass = *p;
    const float rate = p->node->rate;
    const size_t size = p->samples * nn_size(p->in);
    float *dx = summed_gradient(p);
#pragma omp simd
    for (size_t i = 0; i < size; i++)
        dx[i] += pass.output_gradient[i] * nn_dropout_gain(pass.seed, (uint32_t)i, rate);
}
