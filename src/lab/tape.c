#include "lab/tape.h"

#include <stdlib.h>
#include <string.h>

#include "base/maths.h"
#include "base/memory.h"
#include "base/status.h"
#include "lab/gradients.h"
#include "nn/cpu/layers.h"
#include "nn/dropout.h"

static bool is_fused_relu(const tape *t, const nn_node *node) {
    return node->op == NN_RELU && t->rectified[node->input];
}

static size_t larger(size_t a, size_t b) {
    return a > b ? a : b;
}

static bool allocate_tensors(tape *t) {
    const nn_graph *graph = t->graph;
    size_t total = 0, scratch = 0, kernel = 0;
    for (int i = 0; i < graph->count; i++) {
        const nn_node *node = &graph->nodes[i];
        t->rectified[i] = node->op == NN_BATCH_NORM && nn_sole_consumer(graph, i, NN_RELU) != NN_NONE;
        total += is_fused_relu(t, node) ? 0 : 2 * round_to_vector(t->samples * nn_size(node->shape));
        scratch = larger(scratch, gradient_scratch_floats(node, graph->nodes[max_int(node->input, 0)].shape));
        kernel = larger(kernel, node->weight_count);
    }
    t->memory = floats_new(total);
    t->scratch = floats_new(scratch);
    t->turned_kernel = floats_new(kernel);
    if (!t->memory || !t->scratch || !t->turned_kernel)
        return false;
    float *next = t->memory;
    for (int i = 0; i < graph->count; i++) {
        const nn_node *node = &graph->nodes[i];
        const size_t size = round_to_vector(t->samples * nn_size(node->shape));
        const bool fused = is_fused_relu(t, node);
        t->values[i] = fused ? t->values[node->input] : next;
        t->gradients[i] = fused ? t->gradients[node->input] : next + size;
        next += fused ? 0 : 2 * size;
    }
    return true;
}

limbus_status tape_new(const nn_graph *graph, int samples, instruction_set isa, tape *t) {
    *t = (tape){
        .graph = graph,
        .samples = samples,
        .values = calloc(graph->count, sizeof(float *)),
        .gradients = calloc(graph->count, sizeof(float *)),
        .rectified = calloc(graph->count, sizeof(bool)),
        .weight_gradients = floats_new(graph->weight_count),
        .multiply = nn_product_for(isa),
    };
    if (t->values && t->gradients && t->rectified && t->weight_gradients && allocate_tensors(t))
        return LIMBUS_OK;
    tape_free(t);
    return FAIL_PLAIN(LIMBUS_NO_MEMORY);
}

void tape_free(tape *t) {
    free(t->values);
    free(t->gradients);
    free(t->rectified);
    free(t->weight_gradients);
    free(t->memory);
    free(t->scratch);
    free(t->turned_kernel);
    *t = (tape){0};
}

static layer_pass pass_of(const tape *t, int index) {
    const nn_node *node = &t->graph->nodes[index], *input = &t->graph->nodes[node->input];
    return (layer_pass){
        .node = node,
        .in = input->shape,
        .samples = t->samples,
        .weights = t->graph->weights + node->weights,
        .weight_gradients = t->weight_gradients + node->weights,
        .input = t->values[node->input],
        .output = t->values[index],
        .output_gradient = t->gradients[index],
        .input_gradient = t->gradients[node->input],
        .accumulate = input->consumers > 1,
        .rectified = t->rectified[index],
        .seed = nn_dropout_seed(t->seed, index),
        .scratch = t->scratch,
        .multiply = t->multiply,
    };
}

static void forward_sample(const layer_pass *p, const float *other, int sample) {
    const nn_node *node = p->node;
    const size_t size = nn_size(node->shape);
    const float *input = p->input + sample * nn_size(p->in);
    float *output = p->output + sample * size;
    const float *bias = node->window.bias ? p->weights + node->weight_count - node->shape.channels : NULL;
    if (node->op == NN_CONV) {
        const float *padded = nn_pad(input, p->in, node->window.pad, p->scratch);
        nn_product product = nn_conv_product(node, p->in, padded, p->weights, output);
        product.bias = bias;
        p->multiply(&product);
    } else if (node->op == NN_CONV_TRANSPOSE) {
        nn_run_conv_transpose(node, input, p->in, p->weights, bias, p->multiply, output);
    } else if (node->op == NN_MAX_POOL || node->op == NN_AVERAGE_POOL) {
        nn_run_pool(node, input, p->in, output);
    } else if (node->op == NN_CONCAT) {
        nn_run_concat(input, p->in, other + sample * (size - nn_size(p->in)), node->shape.channels, output);
    } else if (node->op == NN_RELU) {
        nn_run_relu(input, size, output);
    } else if (node->op == NN_ADD) {
        nn_run_add(input, other + sample * size, size, output);
    } else if (node->op == NN_UPSAMPLE) {
        nn_run_upsample(input, p->in, NULL, p->scratch, output);
    } else {
        nn_run_pixel_shuffle(input, p->in, node->window.stride, output);
    }
}

void tape_forward(tape *t) {
    for (int i = 1; i < t->graph->count; i++) {
        const layer_pass pass = pass_of(t, i);
        if (pass.node->op == NN_BATCH_NORM)
            batch_norm_forward(&pass);
        else if (pass.node->op == NN_DROPOUT)
            dropout_forward(&pass);
        else if (!is_fused_relu(t, pass.node))
            for (int sample = 0; sample < t->samples; sample++)
                forward_sample(&pass, t->values[max_int(pass.node->other, 0)], sample);
    }
}

/* A tensor with one consumer has its gradient overwritten; with more, summed from zero. */
static void pass_to(const tape *t, int from, int to) {
    const size_t count = t->samples * nn_size(t->graph->nodes[to].shape);
    if (t->graph->nodes[to].consumers > 1)
        nn_run_add(t->gradients[to], t->gradients[from], count, t->gradients[to]);
    else
        memcpy(t->gradients[to], t->gradients[from], count * sizeof(float));
}

static void split_gradient(const tape *t, layer_pass pass) {
    const nn_node *other = &t->graph->nodes[pass.node->other];
    const int first_channels = pass.in.channels;
    concat_backward(&pass, 0);
    pass.in = other->shape;
    pass.input_gradient = t->gradients[pass.node->other];
    pass.accumulate = other->consumers > 1;
    concat_backward(&pass, first_channels);
}

void tape_backward(tape *t) {
    const nn_graph *graph = t->graph;
    for (int i = 0; i < graph->count; i++)
        if (graph->nodes[i].consumers > 1)
            memset(t->gradients[i], 0, t->samples * nn_size(graph->nodes[i].shape) * sizeof(float));
    for (int i = graph->count - 1; i > 0; i--) {
        layer_pass pass = pass_of(t, i);
        switch (pass.node->op) {
        case NN_CONV:
            conv_weight_gradients(&pass);
            if (pass.node->input > 0)
                conv_input_gradient(&pass, t->turned_kernel);
            break;
        case NN_BATCH_NORM:
            batch_norm_backward(&pass);
            break;
        case NN_RELU:
            if (!is_fused_relu(t, pass.node))
                relu_backward(&pass);
            break;
        case NN_ADD:
            pass_to(t, i, pass.node->input);
            pass_to(t, i, pass.node->other);
            break;
        case NN_UPSAMPLE:
            upsample_backward(&pass);
            break;
        case NN_PIXEL_SHUFFLE:
            pixel_shuffle_backward(&pass);
            break;
        case NN_MAX_POOL:
        case NN_AVERAGE_POOL:
            pool_backward(&pass);
            break;
        case NN_CONCAT:
            split_gradient(t, pass);
            break;
        case NN_CONV_TRANSPOSE:
            pass.input_gradient = pass.node->input > 0 ? pass.input_gradient : NULL;
            conv_transpose_backward(&pass, t->turned_kernel);
            break;
        case NN_DROPOUT:
            dropout_backward(&pass);
            break;
        case NN_INPUT:
            break;
        }
    }
}
