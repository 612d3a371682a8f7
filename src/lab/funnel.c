#include "lab/funnel.h"

#include <string.h>

#include "base/maths.h"
#include "base/memory.h"
#include "nn/cpu/layers.h"

enum { MOST_OUTPUTS = VECTOR_FLOATS / 2, LEAST_INPUTS = 2 * VECTOR_FLOATS };

typedef float outputs __attribute__((vector_size(MOST_OUTPUTS * sizeof(float)), aligned(4), may_alias));

bool is_funnel(const nn_node *node, nn_shape in) {
    const nn_window w = node->window;
    return node->op == NN_CONV && w.stride == 1 && w.pad > 0 && w.kernel == 2 * w.pad + 1 &&
           node->shape.channels <= MOST_OUTPUTS && in.channels >= LEAST_INPUTS;
}

/* What one input pixel gives through every tap, rounded up to whole vectors. */
static int share_floats(const nn_node *node) {
    return (int)round_to_vector((size_t)node->window.kernel * node->window.kernel * node->shape.channels);
}

static size_t share_row_floats(const nn_node *node) {
    return (size_t)(node->shape.width + 2 * node->window.pad) * share_floats(node);
}

size_t funnel_scratch_floats(const nn_node *node, nn_shape in) {
    return is_funnel(node, in) ? node->window.kernel * share_row_floats(node) : 0;
}

/* As [input channel][tap][output channel]. */
static const float *kernel_by_input(const layer_pass *p) {
    const int taps = p->node->window.kernel * p->node->window.kernel, channels = p->node->shape.channels;
    const size_t shares = share_floats(p->node);
    const float *weight = p->weights;
    memset(p->wide_kernel, 0, p->in.channels * shares * sizeof(float));
    for (int tap = 0; tap < taps; tap++)
        for (int i = 0; i < p->in.channels; i++)
            for (int o = 0; o < channels; o++)
                p->wide_kernel[i * shares + tap * channels + o] = *weight++;
    return p->wide_kernel;
}

/* The scratch memory is a ring of as many rows of shares as the kernel has, with zeros at their sides. */
static float *share_row(const layer_pass *p, int y) {
    return p->scratch + y % (2 * p->node->window.pad + 1) * share_row_floats(p->node);
}

static ALWAYS_INLINE void sum_taps(const layer_pass *p, int y, const float *bias, float *out) {
    const nn_shape shape = p->node->shape;
    const int kernel = p->node->window.kernel, shares = share_floats(p->node), first = max_int(kernel / 2 - y, 0);
    const int end = min_int(shape.height + kernel / 2 - y, kernel);
    const float *rows[kernel];
    for (int row = first; row < end; row++)
        rows[row] = share_row(p, y + row - kernel / 2) + row * kernel * shape.channels;
    for (int x = 0; x < shape.width; x++, out += shape.channels) {
        outputs sums = bias ? *(const outputs *)bias : (outputs){0};
        for (int row = first; row < end; row++)
            for (int column = 0; column < kernel; column++)
                sums += *(const outputs *)(rows[row] + (x + column) * shares + column * shape.channels);
        if ((shape.width - x) * shape.channels >= MOST_OUTPUTS) /* the next pixels overwrite the spare lanes */
            *(outputs *)out = sums;
        else
            for (int o = 0; o < shape.channels; o++)
                out[o] = sums[o];
    }
}

VECTORISED void funnel_forward(const layer_pass *p, const float *bias) {
    const nn_shape in = p->in, out = p->node->shape;
    const nn_window w = p->node->window;
    nn_product product = {.rows = 1,
                          .columns = in.width,
                          .channels = share_floats(p->node),
                          .runs = 1,
                          .steps = in.channels,
                          .a = p->input,
                          .a_column = in.channels,
                          .a_step = 1,
                          .b = kernel_by_input(p),
                          .out_column = share_floats(p->node)};
    float *output = p->output;
    memset(p->scratch, 0, (funnel_scratch_floats(p->node, in) + MOST_OUTPUTS) * sizeof(float));
    for (int sample = 0; sample < p->samples; sample++)
        for (int y = -w.pad; y < in.height; y++) {
            if (y + w.pad < in.height) {
                product.out = share_row(p, y + w.pad) + w.pad * product.channels;
                p->multiply(&product);
                product.a += (size_t)in.width * in.channels;
            }
            if (y >= 0) {
                sum_taps(p, y, bias, output);
                output += (size_t)out.width * out.channels;
            }
        }
}

void funnel_kernel_gradient(const layer_pass *p) {
    const nn_shape in = p->in, out = p->node->shape;
    const nn_window w = p->node->window;
    const int taps = w.kernel * w.kernel;
    const ptrdiff_t row = (ptrdiff_t)(out.width + 2 * w.pad) * out.channels;
    /* As [tap, from last to first][output channel][input channel]. */
    float *sums = memset(p->wide_kernel, 0, (size_t)taps * out.channels * in.channels * sizeof(float));
    for (int sample = 0; sample < p->samples; sample++) {
        const float *padded = nn_pad(p->output_gradient + sample * nn_size(out), out, w.pad, p->scratch);
        for (int y = 0; y < in.height; y++)
            p->multiply(&(nn_product){
                .rows = w.kernel,
                .columns = w.kernel * out.channels,
                .channels = in.channels,
                .runs = 1,
                .steps = in.width,
                .a = padded + y * row,
                .a_row = row,
                .a_column = 1,
                .a_step = out.channels,
                .b = p->input + ((size_t)sample * in.height + y) * in.width * in.channels,
                .addend = sums,
                .out = sums,
                .out_row = (ptrdiff_t)w.kernel * out.channels * in.channels,
                .out_column = in.channels,
            });
    }
    float *gradient = p->weight_gradients;
    for (int tap = taps - 1; tap >= 0; tap--)
        for (int i = 0; i < in.channels; i++)
            for (int o = 0; o < out.channels; o++)
                *gradient++ = sums[((size_t)tap * out.channels + o) * in.channels + i];
}
