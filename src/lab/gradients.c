/* Convolutions in training mode. */
#include "lab/gradients.h"

#include <string.h>

#include "base/maths.h"
#include "base/memory.h"
#include "lab/funnel.h"
#include "lab/widening.h"
#include "nn/cpu/layers.h"

enum { CACHED_FLOATS = 4096, BAND_CELLS = 256 };

/* The border of zeros that lets every input pixel read a whole window of the output's gradient. */
static int gradient_pad(nn_window window) {
    return (max_int(window.kernel - 1 - window.pad, window.pad + window.stride - 1) + window.stride - 1) /
           window.stride;
}

size_t gradient_scratch_floats(const nn_node *node, nn_shape in) {
    const int pad = node->op == NN_CONV ? gradient_pad(node->window) : node->window.pad;
    return nn_size(nn_padded_shape(in, node->window.pad)) + nn_size(nn_padded_shape(node->shape, pad)) +
           NORM_TABLES * round_to_vector((size_t)in.width * in.channels) + funnel_scratch_floats(node, in);
}

size_t wide_kernel_floats(const nn_node *node, nn_shape in) {
    const nn_window w = node->window;
    const int channels = max_int(in.channels, node->shape.channels);
    const bool is_narrow = nn_has_kernel(node) && min_int(in.channels, node->shape.channels) <= VECTOR_FLOATS / 2;
    return is_narrow ? widened_floats(w.kernel, w.kernel * channels, w.stride * channels) : 0;
}

/* Widened if that pays. A product sweeps its tensors once for every few vectors of channels, so where the kernel is
 * small it goes in bands of rows, which stay in the cache between sweeps. */
static void convolve(const layer_pass *p, nn_product product) {
    product = widened(product, widening_of(&product, p->lanes), p->wide_kernel);
    const bool small_kernel = product.runs * product.steps * product.channels <= 4 * CACHED_FLOATS;
    const int rows = product.rows, band = small_kernel ? 1 + BAND_CELLS / product.columns : rows;
    for (int y = 0; y < rows; y += band) {
        nn_product part = product;
        part.rows = min_int(band, rows - y);
        part.a += y * part.a_row;
        part.out += y * part.out_row;
        part.addend = part.addend ? part.addend + y * part.out_row : NULL;
        p->multiply(&part);
    }
}

void conv_forward(const layer_pass *p) {
    const nn_node *node = p->node;
    const float *bias = bias_of(p);
    if (is_funnel(node, p->in)) {
        funnel_forward(p, bias);
        return;
    }
    for (int sample = 0; sample < p->samples; sample++) {
        const float *padded = nn_pad(p->input + sample * nn_size(p->in), p->in, node->window.pad, p->scratch);
        nn_product product =
            nn_conv_product(node, p->in, padded, p->weights, p->output + sample * nn_size(node->shape));
        product.bias = bias;
        convolve(p, product);
    }
}

/* Sums whole rows first, so that the loop is long and flat. */
VECTORISED static void bias_gradient(const layer_pass *p) {
    const nn_shape out = p->node->shape;
    const int row = out.width * out.channels;
    float *restrict sums = memset(p->scratch, 0, row * sizeof(float));
    for (size_t at = 0; at < p->samples * nn_size(out); at += row)
        for (int i = 0; i < row; i++)
            sums[i] += p->output_gradient[at + i];
    float *bias = memset(p->weight_gradients + p->node->weight_count - out.channels, 0, out.channels * sizeof(float));
    for (int at = 0; at < row; at += out.channels)
        for (int c = 0; c < out.channels; c++)
            bias[c] += sums[at + c];
}

/* The forward product with its roles swapped: the kernel's entries are the cells, and the sum runs over pixels. */
static void kernel_gradient(const layer_pass *p) {
    const nn_shape out = p->node->shape;
    const int row = out.width * out.channels, band = max_int(CACHED_FLOATS / row, 1);
    const nn_product plain = nn_conv_product(p->node, p->in, NULL, NULL, NULL);
    const int group = widening_of(&plain, p->lanes);
    const nn_product forward = widened_shape(plain, group);
    float *sums = group > 1 ? p->wide_kernel : p->weight_gradients;
    memset(sums, 0, (size_t)forward.runs * forward.steps * forward.channels * sizeof(float));
    for (int sample = 0; sample < p->samples; sample++) {
        const float *padded = nn_pad(p->input + sample * nn_size(p->in), p->in, p->node->window.pad, p->scratch);
        for (int y = 0; y < out.height; y += band)
            p->multiply(&(nn_product){
                .rows = forward.runs,
                .columns = forward.steps,
                .channels = forward.channels,
                .runs = min_int(band, out.height - y),
                .steps = forward.columns,
                .a = padded + y * forward.a_row,
                .a_row = forward.a_run,
                .a_column = forward.a_step,
                .a_run = forward.a_row,
                .a_step = forward.a_column,
                .b = p->output_gradient + sample * nn_size(out) + (size_t)y * row,
                .addend = sums,
                .out = sums,
                .out_row = (ptrdiff_t)forward.steps * forward.channels,
                .out_column = forward.channels,
            });
    }
    if (group > 1)
        fold_widened(&plain, group, sums, memset(p->weight_gradients, 0, p->node->weight_count * sizeof(float)));
}

void conv_weight_gradients(const layer_pass *p) {
    if (is_funnel(p->node, p->in))
        funnel_kernel_gradient(p);
    else
        kernel_gradient(p);
    if (p->node->window.bias)
        bias_gradient(p);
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
            convolve(p, (nn_product){
                            .rows = rows.inputs,
                            .columns = columns.inputs,
                            .channels = in.channels,
                            .runs = rows.taps,
                            .steps = columns.taps * out.channels,
                            .a = padded + (rows.first_output + pad) * row +
                                 (ptrdiff_t)(columns.first_output + pad) * out.channels,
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
    kernel_gradient(&reversed);
    exchange_channels(turned_kernel, taps, out.channels, in.channels, p->weight_gradients);
    if (p->node->window.bias)
        bias_gradient(p);
    exchange_channels(p->weights, taps, in.channels, out.channels, turned_kernel);
    for (int sample = 0; p->input_gradient && sample < p->samples; sample++) {
        const float *padded = nn_pad(p->output_gradient + sample * nn_size(out), out, plain.window.pad, p->scratch);
        nn_product product =
            nn_conv_product(&plain, out, padded, turned_kernel, p->input_gradient + sample * nn_size(in));
        product.addend = p->accumulate ? product.out : NULL;
        convolve(p, product);
    }
}
