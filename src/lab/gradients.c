#include "lab/gradients.h"

#include <string.h>

#include "base/maths.h"
#include "base/memory.h"
#include "nn/cpu/layers.h"

enum { ROW_TABLES = 6, CACHED_FLOATS = 4096 };

/* The border of zeros that lets every input pixel read a whole window of the output's gradient. */
static int gradient_pad(nn_window window) {
    return (max_int(window.kernel - 1 - window.pad, window.pad + window.stride - 1) + window.stride - 1) /
           window.stride;
}

size_t gradient_scratch_floats(const nn_node *node, nn_shape in) {
    const int pad = node->op == NN_CONV ? gradient_pad(node->window) : node->window.pad;
    return nn_size(nn_padded_shape(in, node->window.pad)) + nn_size(nn_padded_shape(node->shape, pad)) +
           ROW_TABLES * round_to_vector((size_t)in.width * in.channels);
}

/* ---- Batch norm ----
 * Per-channel numbers are spread over tables as long as a row, so that every loop is long and flat. */

static float *row_table(const layer_pass *p, int index) {
    return p->scratch + index * round_to_vector((size_t)p->in.width * p->in.channels);
}

static float *cleared_table(const layer_pass *p, int index) {
    return memset(row_table(p, index), 0, (size_t)p->in.width * p->in.channels * sizeof(float));
}

static void spread(const layer_pass *p, float *table, int channel, float value) {
    for (int x = 0; x < p->in.width; x++)
        table[x * p->in.channels + channel] = value;
}

static double channel_mean(const layer_pass *p, const float *sums, int channel) {
    double total = 0;
    for (int x = 0; x < p->in.width; x++)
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
    const int channels = p->in.channels, row = p->in.width * channels;
    const size_t size = p->samples * nn_size(p->in);
    const float *restrict x = p->input, least = p->rectified ? 0 : -INFINITY;
    float *restrict sums = cleared_table(p, 0), *restrict squares = cleared_table(p, 1), *restrict y = p->output;
    for (size_t at = 0; at < size; at += row)
#pragma omp simd
        for (int i = 0; i < row; i++) {
            sums[i] += x[at + i];
            squares[i] += square(x[at + i]);
        }
    for (int c = 0; c < channels; c++) {
        const double mean = channel_mean(p, sums, c);
        p->weight_gradients[2 * channels + c] = (float)mean;
        p->weight_gradients[3 * channels + c] = max_float((float)(channel_mean(p, squares, c) - mean * mean), 0);
    }
    float *factor = row_table(p, 2), *offset = row_table(p, 3);
    spread_normalisation(p, factor, offset);
    for (size_t at = 0; at < size; at += row)
#pragma omp simd
        for (int i = 0; i < row; i++)
            y[at + i] = max_float(x[at + i] * factor[i] + offset[i], least);
}

/* With n = (x - mean) / deviation: dx = factor * (dy - mean(dy) - n * mean(dy * n)), which is linear in dy and x. */
VECTORISED void batch_norm_backward(const layer_pass *p) {
    const int channels = p->in.channels, row = p->in.width * channels;
    const size_t size = p->samples * nn_size(p->in);
    const float *x = p->input, *dy = p->output_gradient, least = p->rectified ? 0 : -INFINITY;
    float *sums = cleared_table(p, 0), *products = cleared_table(p, 1), *dx = p->input_gradient;
    float *factor = row_table(p, 2), *offset = row_table(p, 3), *slope = row_table(p, 4), *constant = row_table(p, 5);
    spread_normalisation(p, factor, offset);
    for (size_t at = 0; at < size; at += row)
#pragma omp simd
        for (int i = 0; i < row; i++) {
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
    for (size_t at = 0; at < size; at += row)
#pragma omp simd
        for (int i = 0; i < row; i++) {
            const float passed = dy[at + i] * (float)(x[at + i] * factor[i] + offset[i] > least);
            dx[at + i] = (accumulate ? dx[at + i] : 0) + factor[i] * passed + slope[i] * x[at + i] + constant[i];
        }
}

/* ---- Convolution ---- */

/* A bias is the weight of a constant input. */
static void add_bias_gradient(const layer_pass *p, const float *output_gradient, int pixels) {
    static const float ONE = 1;
    const int channels = p->node->shape.channels;
    float *sums = p->weight_gradients + p->node->weight_count - channels;
    p->multiply(&(nn_product){.rows = 1,
                              .columns = 1,
                              .channels = channels,
                              .runs = 1,
                              .steps = pixels,
                              .a = &ONE,
                              .b = output_gradient,
                              .addend = sums,
                              .out = sums});
}

/* The forward product with its roles swapped: the kernel's entries are the cells, and the sum runs over pixels. */
void conv_weight_gradients(const layer_pass *p) {
    const nn_shape out = p->node->shape;
    const int row = out.width * out.channels, band = max_int(CACHED_FLOATS / row, 1);
    memset(p->weight_gradients, 0, p->node->weight_count * sizeof(float));
    for (int sample = 0; sample < p->samples; sample++) {
        const float *padded = nn_pad(p->input + sample * nn_size(p->in), p->in, p->node->window.pad, p->scratch);
        const nn_product forward = nn_conv_product(p->node, p->in, padded, NULL, NULL);
        for (int y = 0; y < out.height; y += band) {
            nn_product product = {
                .rows = forward.runs,
                .columns = forward.steps,
                .channels = out.channels,
                .runs = min_int(band, out.height - y),
                .steps = out.width,
                .a = padded + y * forward.a_row,
                .a_row = forward.a_run,
                .a_column = forward.a_step,
                .a_run = forward.a_row,
                .a_step = forward.a_column,
                .b = p->output_gradient + sample * nn_size(out) + (size_t)y * row,
                .addend = p->weight_gradients,
                .out = p->weight_gradients,
                .out_row = (ptrdiff_t)forward.steps * out.channels,
                .out_column = out.channels,
            };
            p->multiply(&product);
            if (p->node->window.bias)
                add_bias_gradient(p, product.b, product.runs * product.steps);
        }
    }
}

/* Along one axis, the inputs at `phase`, `phase + stride`, ... all meet the same kernel taps. */
typedef struct {
    int inputs, taps;
    int last_tap;     /* then every stride-th one downwards */
    int first_output; /* that the first input reaches through the last tap; may be negative */
} conv_phase;

static conv_phase phase_of(nn_window w, int size, int phase) {
    const int first_tap = (phase + w.pad) % w.stride, taps = (w.kernel - first_tap + w.stride - 1) / w.stride;
    return (conv_phase){(size - phase + w.stride - 1) / w.stride, taps, first_tap + (taps - 1) * w.stride,
                        (phase + w.pad) / w.stride - (taps - 1)};
}

/* Writes one phase's taps, reversed and with input and output channels exchanged. */
static void turn_kernel(const layer_pass *p, conv_phase rows, conv_phase columns, float *turned) {
    const nn_window w = p->node->window;
    const int inputs = p->in.channels, outputs = p->node->shape.channels;
    for (int row = 0; row < rows.taps; row++)
        for (int column = 0; column < columns.taps; column++) {
            const int tap = (rows.last_tap - row * w.stride) * w.kernel + columns.last_tap - column * w.stride;
            for (int o = 0; o < outputs; o++)
                for (int i = 0; i < inputs; i++)
                    *turned++ = p->weights[((size_t)tap * inputs + i) * outputs + o];
        }
}

/* Each phase of the input's gradient is a stride-1 convolution of the output's gradient. */
void conv_input_gradient(const layer_pass *p, float *turned_kernel) {
    const nn_shape in = p->in, out = p->node->shape;
    const int stride = p->node->window.stride, pad = gradient_pad(p->node->window);
    const ptrdiff_t row = (ptrdiff_t)(out.width + 2 * pad) * out.channels;
    for (int sample = 0; sample < p->samples; sample++) {
        const float *padded = nn_pad(p->output_gradient + sample * nn_size(out), out, pad, p->scratch);
        float *kernel = turned_kernel;
        for (int phase = 0; phase < stride * stride; phase++) {
            const int y = phase / stride, x = phase % stride;
            const conv_phase rows = phase_of(p->node->window, in.height, y);
            const conv_phase columns = phase_of(p->node->window, in.width, x);
            if (sample == 0)
                turn_kernel(p, rows, columns, kernel);
            float *first = p->input_gradient + sample * nn_size(in) + ((size_t)y * in.width + x) * in.channels;
            p->multiply(&(nn_product){
                .rows = rows.inputs,
                .columns = columns.inputs,
                .channels = in.channels,
                .runs = rows.taps,
                .steps = columns.taps * out.channels,
                .a = padded + (rows.first_output + pad) * row + (ptrdiff_t)(columns.first_output + pad) * out.channels,
                .a_row = row,
                .a_column = out.channels,
                .a_run = row,
                .a_step = 1,
                .b = kernel,
                .addend = p->accumulate ? first : NULL,
                .out = first,
                .out_row = (ptrdiff_t)stride * in.width * in.channels,
                .out_column = (ptrdiff_t)stride * in.channels,
            });
            kernel += (size_t)rows.taps * columns.taps * out.channels * in.channels;
        }
    }
}

/* Writes a kernel with its input and output channels exchanged. */
static void exchange_channels(const float *kernel, int taps, int inputs, int outputs, float *exchanged) {
    for (int tap = 0; tap < taps; tap++, kernel += (size_t)inputs * outputs)
        for (int o = 0; o < outputs; o++)
            for (int i = 0; i < inputs; i++)
                *exchanged++ = kernel[(size_t)i * outputs + o];
}

/* Run backwards, a transposed convolution is a plain one from its output to its input. */
void conv_transpose_backward(const layer_pass *p, float *turned_kernel) {
    const nn_shape in = p->in, out = p->node->shape;
    const int taps = p->node->window.kernel * p->node->window.kernel;
    nn_node plain = {.op = NN_CONV, .shape = in, .window = p->node->window};
    plain.window.bias = false;
    plain.weight_count = (size_t)taps * in.channels * out.channels;
    layer_pass reversed = *p;
    reversed.node = &plain;
    reversed.in = out;
    reversed.input = p->output_gradient;
    reversed.output_gradient = p->input;
    reversed.weight_gradients = turned_kernel;
    conv_weight_gradients(&reversed);
    exchange_channels(turned_kernel, taps, out.channels, in.channels, p->weight_gradients);
    if (p->node->window.bias) {
        memset(p->weight_gradients + plain.weight_count, 0, out.channels * sizeof(float));
        for (int row = 0; row < p->samples * out.height; row++)
            add_bias_gradient(p, p->output_gradient + (size_t)row * out.width * out.channels, out.width);
    }
    exchange_channels(p->weights, taps, in.channels, out.channels, turned_kernel);
    for (int sample = 0; p->input_gradient && sample < p->samples; sample++) {
        const float *padded = nn_pad(p->output_gradient + sample * nn_size(out), out, plain.window.pad, p->scratch);
        nn_product product =
            nn_conv_product(&plain, out, padded, turned_kernel, p->input_gradient + sample * nn_size(in));
        product.addend = p->accumulate ? product.out : NULL;
        p->multiply(&product);
    }
}
