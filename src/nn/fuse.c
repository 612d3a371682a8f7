#include "nn/fuse.h"

#include <stdlib.h>
#include <string.h>

#include "base/maths.h"
#include "base/memory.h"
#include "base/status.h"

/* Batch norm is y = (x - mean) * factor + shift, with factor = scale / sqrt(variance + epsilon). */
static void fold_batch_norm(const nn_graph *graph, const nn_node *norm, int fan_in, float *kernel, float *bias) {
    const int channels = norm->shape.channels;
    const float *scale = graph->weights + norm->weights, *shift = scale + channels;
    const float *mean = shift + channels, *variance = mean + channels;
    enum { PART = 256 };
    for (int first = 0; first < channels; first += PART) {
        const int count = min_int(channels - first, PART);
        float factors[PART];
        for (int c = first; c < first + count; c++) {
            factors[c - first] = scale[c] / sqrtf(variance[c] + norm->epsilon);
            bias[c] = (bias[c] - mean[c]) * factors[c - first] + shift[c];
        }
        for (int i = 0; i < fan_in; i++)
            for (int c = 0; c < count; c++)
                kernel[(size_t)i * channels + first + c] *= factors[c];
    }
}

/* Extends the step over its only consumer, if that is an `op`. */
static bool absorb(const nn_graph *graph, nn_step *step, nn_op op, bool *absorbed) {
    const int next = nn_sole_consumer(graph, step->output, op);
    if (next == NN_NONE)
        return false;
    absorbed[next] = true;
    step->output = next;
    return true;
}

/* An addition can be fused only if its other operand is ready before the step runs. */
static void absorb_addition(const nn_graph *graph, nn_step *step, int first_node, bool *absorbed) {
    const int next = nn_sole_consumer(graph, step->output, NN_ADD);
    if (next == NN_NONE)
        return;
    const nn_node *sum = &graph->nodes[next];
    const int other = sum->input == step->output ? sum->other : sum->input;
    if (other < first_node && absorb(graph, step, NN_ADD, absorbed))
        step->node.other = other;
}

/* Returns the number of weights used so far. */
static size_t add_step(const nn_graph *graph, int index, bool *absorbed, size_t used, nn_fused *fused) {
    const nn_node *node = &graph->nodes[index];
    nn_step *step = &fused->steps[fused->count++];
    *step = (nn_step){.node = *node, .output = index, .in = graph->nodes[node->input].shape};
    if (node->weight_count) {
        const int channels = node->shape.channels, fan_in = nn_has_kernel(node) ? nn_fan_in(graph, node) : 1;
        const size_t kernel_size = (size_t)fan_in * channels;
        step->kernel = used;
        step->bias = used + round_to_vector(kernel_size);
        used = step->bias + round_to_vector(channels);
        float *kernel = fused->weights + step->kernel, *bias = fused->weights + step->bias;
        if (nn_has_kernel(node)) {
            memcpy(kernel, graph->weights + node->weights, kernel_size * sizeof(float));
            if (node->window.bias)
                memcpy(bias, graph->weights + node->weights + kernel_size, channels * sizeof(float));
        } else {
            for (int c = 0; c < channels; c++)
                kernel[c] = 1;
        }
        if (node->op == NN_BATCH_NORM || absorb(graph, step, NN_BATCH_NORM, absorbed))
            fold_batch_norm(graph, &graph->nodes[step->output], fan_in, kernel, bias);
    }
    if (node->op == NN_CONV || node->op == NN_UPSAMPLE)
        absorb_addition(graph, step, index, absorbed);
    step->relu = absorb(graph, step, NN_RELU, absorbed);
    absorb(graph, step, NN_DROPOUT, absorbed);
    return used;
}

limbus_status nn_fuse(const nn_graph *graph, nn_fused *fused) {
    size_t weight_count = graph->weight_count;
    for (int i = 0; i < graph->count; i++) /* room for alignment, and for a bias that folding adds */
        weight_count +=
            graph->nodes[i].weight_count ? round_to_vector(graph->nodes[i].shape.channels) + 2 * VECTOR_FLOATS : 0;
    *fused = (nn_fused){.steps = calloc(graph->count, sizeof *fused->steps), .weights = floats_new(weight_count)};
    if (!fused->steps || !fused->weights) {
        nn_fused_free(fused);
        return FAIL_PLAIN(LIMBUS_NO_MEMORY);
    }
    bool absorbed[NN_MAX_NODES] = {0};
    for (int i = 1; i < graph->count; i++)
        if (!absorbed[i])
            fused->weight_count = add_step(graph, i, absorbed, fused->weight_count, fused);
    return LIMBUS_OK;
}

void nn_fused_free(nn_fused *fused) {
    free(fused->steps);
    free(fused->weights);
    *fused = (nn_fused){0};
}
