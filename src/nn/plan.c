#include "nn/plan.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/status.h"
#include "nn/arena.h"
#include "nn/cpu/layers.h"
#include "nn/int8/program.h"

static limbus_status lay_out_arena(const nn_graph *graph, nn_plan *plan) {
    nn_block *blocks = calloc(graph->count, sizeof *blocks);
    plan->offsets = calloc(graph->count, sizeof *plan->offsets);
    if (!blocks || !plan->offsets) {
        free(blocks);
        return FAIL_PLAIN(LIMBUS_NO_MEMORY);
    }
    size_t scratch_size = 0;
    blocks[0].size = round_to_vector(nn_size(plan->input));
    for (int i = 0; i < plan->count; i++) {
        const nn_step *step = &plan->fused.steps[i];
        blocks[step->output] = (nn_block){.size = round_to_vector(nn_size(step->node.shape)), .first = i, .last = i};
        blocks[step->node.input].last = i;
        if (step->node.other != NN_NONE)
            blocks[step->node.other].last = i;
        const size_t padded = nn_size(nn_padded_shape(step->in, step->node.window.pad));
        if (padded > scratch_size)
            scratch_size = padded;
    }
    blocks[graph->count - 1].last = plan->count;
    plan->scratch = nn_place_blocks(blocks, graph->count);
    plan->arena_floats = plan->scratch + scratch_size;
    for (int i = 0; i < graph->count; i++)
        plan->offsets[i] = blocks[i].offset;
    plan->result = plan->offsets[graph->count - 1];
    free(blocks);
    return LIMBUS_OK;
}

static limbus_status turn_to_int8(const nn_graph *graph, instruction_set isa, nn_plan *plan) {
    TRY(int8_program_make(graph, &plan->fused, isa, &plan->int8));
    plan->arena_floats = plan->int8->arena_floats;
    nn_fused_free(&plan->fused);
    return LIMBUS_OK;
}

static limbus_status make(const nn_graph *graph, instruction_set isa, bool int8, nn_plan *plan) {
    *plan =
        (nn_plan){.input = graph->nodes[0].shape, .output = nn_output_shape(graph), .multiply = nn_product_for(isa)};
    TRY(nn_fuse(graph, &plan->fused));
    plan->count = plan->fused.count;
    const limbus_status status = int8 ? turn_to_int8(graph, isa, plan) : lay_out_arena(graph, plan);
    if (status)
        nn_plan_free(plan);
    return status;
}

limbus_status nn_plan_make(const nn_graph *graph, instruction_set isa, nn_plan *plan) {
    return make(graph, isa, false, plan);
}

limbus_status nn_plan_make_int8(const nn_graph *graph, instruction_set isa, nn_plan *plan) {
    return make(graph, isa, int8_suits(graph), plan);
}

void nn_plan_free(nn_plan *plan) {
    nn_fused_free(&plan->fused);
    int8_program_free(plan->int8);
    free(plan->offsets);
    *plan = (nn_plan){0};
}

static void run_step(const nn_plan *plan, const nn_step *step, float *arena) {
    const nn_node *node = &step->node;
    const float *input = arena + plan->offsets[node->input];
    const float *other = node->other == NN_NONE ? NULL : arena + plan->offsets[node->other];
    const float *kernel = plan->fused.weights + step->kernel, *bias = plan->fused.weights + step->bias;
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
    if (plan->int8)
        return int8_program_run(plan->int8, arena);
    for (int i = 0; i < plan->count; i++)
        run_step(plan, &plan->fused.steps[i], arena);
    return arena + plan->result;
}
