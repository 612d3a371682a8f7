#include "nn/plan.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/status.h"
#include "nn/cpu/layers.h"

/* Batch norm is y = (x - mean) * factor + shift, with factor = scale / sqrt(variance + epsilon). */
static void fold_batch_norm(const nn_graph *graph, const nn_node *norm, int fan_in, float *kernel, float *bias) {
    const int channels = norm->shape.channels;
    const float *scale = graph->weights + norm->weights, *shift = scale + channels;
    const float *mean = shift + channels, *variance = mean + channels;
    for (int c = 0; c < channels; c++) {
        const float factor = scale[c] / sqrtf(variance[c] + norm->epsilon);
        for (int i = 0; i < fan_in; i++)
            kernel[(size_t)i * channels + c] *= factor;
        bias[c] = (bias[c] - mean[c]) * factor + shift[c];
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
static size_t add_step(const nn_graph *graph, int index, bool *absorbed, size_t used, nn_plan *plan) {
    const nn_node *node = &graph->nodes[index];
    nn_step *step = &plan->steps[plan->count++];
    *step = (nn_step){.node = *node, .output = index, .in = graph->nodes[node->input].shape};
    if (node->weight_count) {
        const int channels = node->shape.channels, fan_in = nn_has_kernel(node) ? nn_fan_in(graph, node) : 1;
        const size_t kernel_size = (size_t)fan_in * channels;
        step->kernel = used;
        step->bias = used + round_to_vector(kernel_size);
        used = step->bias + round_to_vector(channels);
        float *kernel = plan->weights + step->kernel, *bias = plan->weights + step->bias;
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
    return used;
}

/* The lowest offset at which `size` floats overlap no tensor that `step` or a later one reads. */
static size_t first_gap(const nn_graph *graph, const nn_plan *plan, const int *last_reader, int step, size_t size) {
    size_t offset = 0;
    for (bool moved = true; moved;) {
        moved = false;
        for (int earlier = -1; earlier < step; earlier++) {
            const int tensor = earlier < 0 ? 0 : plan->steps[earlier].output;
            const size_t start = plan->offsets[tensor];
            const size_t end = start + round_to_vector(nn_size(graph->nodes[tensor].shape));
            if (last_reader[tensor] >= step && offset < end && start < offset + size) {
                offset = end;
                moved = true;
            }
        }
    }
    return offset;
}

static void lay_out_arena(const nn_graph *graph, nn_plan *plan) {
    int last_reader[NN_MAX_NODES] = {0};
    for (int i = 0; i < plan->count; i++) {
        last_reader[plan->steps[i].node.input] = i;
        if (plan->steps[i].node.other != NN_NONE)
            last_reader[plan->steps[i].node.other] = i;
    }
    last_reader[graph->count - 1] = plan->count;
    size_t scratch_size = 0;
    plan->scratch = round_to_vector(nn_size(plan->input));
    for (int i = 0; i < plan->count; i++) {
        const nn_step *step = &plan->steps[i];
        const size_t size = round_to_vector(nn_size(step->node.shape));
        const size_t offset = plan->offsets[step->output] = first_gap(graph, plan, last_reader, i, size);
        const size_t padded = nn_size(nn_padded_shape(step->in, step->node.window.pad));
        if (offset + size > plan->scratch)
            plan->scratch = offset + size;
        if (padded > scratch_size)
            scratch_size = padded;
    }
    plan->arena_floats = plan->scratch + scratch_size;
}

limbus_status nn_plan_make(const nn_graph *graph, instruction_set isa, nn_plan *plan) {
    size_t weight_count = graph->weight_count;
    for (int i = 0; i < graph->count; i++) /* room for a bias that folding adds */
        weight_count += graph->nodes[i].weight_count ? round_to_vector(graph->nodes[i].shape.channels) : 0;
    *plan = (nn_plan){
        .steps = calloc(graph->count, sizeof *plan->steps),
        .offsets = calloc(graph->count, sizeof *plan->offsets),
        .weights = floats_new(weight_count),
        .input = graph->nodes[0].shape,
        .output = nn_output_shape(graph),
        .multiply = nn_product_for(isa),
    };
    if (!plan->steps || !plan->offsets || !plan->weights) {
        nn_plan_free(plan);
        return FAIL_PLAIN(LIMBUS_NO_MEMORY);
    }
    bool absorbed[NN_MAX_NODES] = {0};
    size_t used = 0;
    for (int i = 1; i < graph->count; i++)
        if (!absorbed[i])
            used = add_step(graph, i, absorbed, used, plan);
    lay_out_arena(graph, plan);
    plan->result = plan->offsets[graph->count - 1];
    return LIMBUS_OK;
}

void nn_plan_free(nn_plan *plan) {
    free(plan->steps);
    free(plan->offsets);
    free(plan->weights);
    *plan = (nn_plan){0};
}

static void run_step(const nn_plan *plan, const nn_step *step, float *arena) {
    const nn_node *node = &step->node;
    const float *input = arena + plan->offsets[node->input];
    const float *other = node->other == NN_NONE ? NULL : arena + plan->offsets[node->other];
    const float *kernel = plan->weights + step->kernel, *bias = plan->weights + step->bias;
    float *output = arena + plan->offsets[step->output], *scratch = arena + plan->scratch;
    switch (node->op) {
    case NN_CONV: {
        const float *padded = nn_pad(input, step->in, node->window.pad, scratch);
        nn_product product = nn_conv_product(node, step->in, padded, kernel, output);
        product.bias = bias;
        product.addend = other;
        product.relu = step->relu;
        plan->multiply(&product);
        return;
    }
    case NN_BATCH_NORM:
        nn_run_scale_shift(input, step->in, kernel, bias, output);
        break;
    case NN_RELU:
        nn_run_relu(input, nn_size(step->in), output);
        break;
    case NN_ADD:
        nn_run_add(input, other, nn_size(step->in), output);
        break;
    case NN_UPSAMPLE:
        nn_run_upsample(input, step->in, other, scratch, output);
        break;
    case NN_PIXEL_SHUFFLE:
        nn_run_pixel_shuffle(input, step->in, node->window.stride, output);
        break;
    case NN_MAX_POOL:
    case NN_AVERAGE_POOL:
        nn_run_pool(node, input, step->in, output);
        break;
    case NN_CONCAT:
        nn_run_concat(input, step->in, other, node->shape.channels, output);
        break;
    case NN_CONV_TRANSPOSE:
        nn_run_conv_transpose(node, input, step->in, kernel, bias, plan->multiply, output);
        break;
    case NN_DROPOUT:
        memcpy(output, input, nn_size(step->in) * sizeof(float));
        break;
    case NN_INPUT:
        break;
    }
    if (step->relu)
        nn_run_relu(output, nn_size(node->shape), output);
}

const float *nn_plan_run(const nn_plan *plan, float *arena) {
    for (int i = 0; i < plan->count; i++)
        run_step(plan, &plan->steps[i], arena);
    return arena + plan->result;
}
