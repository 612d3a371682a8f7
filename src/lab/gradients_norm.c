/* Batch norm in training mode. Per-channel numbers are spread over tables as long as a run of pixels, so that every
 * loop is long and flat. */
#include <string.h>

#include "base/maths.h"
#include "base/memory.h"
#include "lab/gradients.h"

enum { SHORT_TABLE = 1024 }; /* floats: the tables that a loop uses stay in the first cache */

/* A row, or an equal part of one. */
static int run_pixels(const layer_pass *p) {
    int pixels = p->in.width;
    while (pixels % 2 == 0 && pixels * p->in.channels > SHORT_TABLE)
        pixels /= 2;
    return pixels;
}

static float *run_table(const layer_pass *p, int index) {
    return p->scratch + index * round_to_vector((size_t)run_pixels(p) * p->in.channels);
}

static float *cleared_table(const layer_pass *p, int index) {
    return memset(run_table(p, index), 0, (size_t)run_pixels(p) * p->in.channels * sizeof(float));
}

static void spread(const layer_pass *p, float *table, int channel, float value) {
    for (int x = run_pixels(p) - 1; x >= 0; x--)
        table[x * p->in.channels + channel] = value;
}

static double channel_mean(const layer_pass *p, const float *sums, int channel) {
    double total = 0;
    for (int x = run_pixels(p) - 1; x >= 0; x--)
        total += sums[x * p->in.channels + channel];
    return total / ((double)p->samples * p->in.height * p->in.width);
}

/* y = x * factor + offset, from the statistics in the weight gradients. */
static void spread_normalisation(const layer_pass *p, float *factor, float *offset) {
    const int channels = p->in.channels;
    const float *mean = p->weight_gradients + 2 * channels, *variance = mean + channels;
    for (int c = 0; c < channels; c++) {
        const float scale = p->weights[c] / sqrtf(variance[c] + p->node->epsilon);
        spread(p, factor, c, scale);
        spread(p, offset, c, p->weights[channels + c] - mean[c] * scale);
    }
}

VECTORISED void batch_norm_forward(const layer_pass *p) {
    const int channels = p->in.channels, run = run_pixels(p) * channels;
    const size_t size = p->samples * nn_size(p->in);
    const float *restrict x = p->input, least = p->rectified ? 0 : -INFINITY;
    float *restrict sums = cleared_table(p, 0), *restrict squares = cleared_table(p, 1), *restrict y = p->output;
    for (size_t at = 0; at < size; at += run)
#pragma omp simd
        for (int i = 0; i < run; i++) {
            sums[i] += x[at + i];
            squares[i] += square(x[at + i]);
        }
    for (int c = 0; c < channels; c++) {
        const double mean = channel_mean(p, sums, c);
        p->weight_gradients[2 * channels + c] = (float)mean;
        p->weight_gradients[3 * channels + c] = max_float((float)(channel_mean(p, squares, c) - mean * mean), 0);
    }
    float *factor = run_table(p, 2), *offset = run_table(p, 3);
    spread_normalisation(p, factor, offset);
    for (size_t at = 0; at < size; at += run)
#pragma omp simd
        for (int i = 0; i < run; i++)
            y[at + i] = max_float(x[at + i] * factor[i] + offset[i], least);
}

/* With n = (x - mean) / deviation: dx = factor * (dy - mean(dy) - n * mean(dy * n)), which is linear in dy and x. */
VECTORISED void batch_norm_backward(const layer_pass *p) {
    const int channels = p->in.channels, run = run_pixels(p) * channels;
    const size_t size = p->samples * nn_size(p->in);
    const float *x = p->input, *dy = p->output_gradient, least = p->rectified ? 0 : -INFINITY;
    float *sums = cleared_table(p, 0), *products = cleared_table(p, 1), *dx = p->input_gradient;
    float *factor = run_table(p, 2), *offset = run_table(p, 3), *slope = run_table(p, 4), *constant = run_table(p, 5);
    spread_normalisation(p, factor, offset);
    for (size_t at = 0; at < size; at += run)
#pragma omp simd
        for (int i = 0; i < run; i++) {
            const float passed = dy[at + i] * (float)(x[at + i] * factor[i] + offset[i] > least);
            sums[i] += passed;
            products[i] += passed * x[at + i];
        }
    const double count = (double)size / channels;
    for (int c = 0; c < channels; c++) {
        const double mean = p->weight_gradients[2 * channels + c], mean_dy = channel_mean(p, sums, c);
        const double deviation = sqrtf(p->weight_gradients[3 * channels + c] + p->node->epsilon);
        const double mean_dy_n = (channel_mean(p, products, c) - mean * mean_dy) / deviation;
        p->weight_gradients[c] = (float)(mean_dy_n * count);
        p->weight_gradients[channels + c] = (float)(mean_dy * count);
        spread(p, slope, c, (float)(-factor[c] * mean_dy_n / deviation));
        spread(p, constant, c, (float)(factor[c] * (mean * mean_dy_n / deviation - mean_dy)));
    }
    const bool accumulate = p->accumulate;
    for (size_t at = 0; at < size; at += run)
#pragma omp simd
        for (int i = 0; i < run; i++) {
            const float passed = dy[at + i] * (float)(x[at + i] * factor[i] + offset[i] > least);
            dx[at + i] = (accumulate ? dx[at + i] : 0) + factor[i] * passed + slope[i] * x[at + i] + constant[i];
        }
}
