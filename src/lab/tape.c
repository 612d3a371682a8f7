#include "lab/tape.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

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

static size_t tensor_floats(const tape *t, int node) {
    return round_to_vector(t->samples * nn_size(t->graph->nodes[node].shape));
}

static void find_last_readers(tape *t) {
    const nn_graph *graph = t->graph;
    for (int i = 0; i < graph->count; i++) {
        const nn_node *node = &graph->nodes[i];
        t->last_reader[i] = i + 1 < graph->count ? i : graph->count;
        if (node->input != NN_NONE)
            t->last_reader[node->input] = i;
        if (node->other != NN_NONE)
            t->last_reader[node->other] = i;
    }
}

/* A gradient lives from the backward step of its node's last reader to that of the node, so most can share memory.
 * Sets each one's offset, and returns the floats that they span. */
static size_t lay_out_gradients(const tape *t, size_t *offsets) {
    int born[NN_MAX_NODES];
    size_t span = 0;
    memcpy(born, t->last_reader, t->graph->count * sizeof *born);
    for (int i = 0; i < t->graph->count; i++)
        if (is_fused_relu(t, &t->graph->nodes[i]))
            born[t->graph->nodes[i].input] = born[i];
    for (int i = 0; i < t->graph->count; i++) {
        if (is_fused_relu(t, &t->graph->nodes[i])) {
            offsets[i] = offsets[t->graph->nodes[i].input];
            continue;
        }
        offsets[i] = 0;
        for (int earlier = 0; earlier < i; earlier++) {
            const size_t end = offsets[earlier] + tensor_floats(t, earlier);
            if (born[earlier] >= i && offsets[i] < end && offsets[earlier] < offsets[i] + tensor_floats(t, i)) {
                offsets[i] = end;
                earlier = -1; /* look at them all again */
            }
        }
        span = larger(span, offsets[i] + tensor_floats(t, i));
    }
    return span;
}

/* As floats_new, but on huge pages where Linux has them: a pass sweeps far more memory than the TLB maps. */
static float *large_floats_new(size_t count) {
    enum { HUGE_PAGE = 2 << 20 };
    const size_t bytes = ((count + VECTOR_FLOATS) * sizeof(float) / HUGE_PAGE + 1) * HUGE_PAGE;
    float *floats = aligned_alloc(HUGE_PAGE, bytes);
    if (floats)
        madvise(floats, bytes, MADV_HUGEPAGE);
    return floats ? memset(floats, 0, bytes) : NULL;
}

static bool allocate_tensors(tape *t) {
    const nn_graph *graph = t->graph;
    size_t values = 0, scratch = 0, kernel = 0, offsets[NN_MAX_NODES] = {0}, wide = 0;
    for (int i = 0; i < graph->count; i++) {
        const nn_node *node = &graph->nodes[i];
        t->rectified[i] = node->op == NN_BATCH_NORM && nn_sole_consumer(graph, i, NN_RELU) != NN_NONE;
        values += is_fused_relu(t, node) ? 0 : tensor_floats(t, i);
        scratch = larger(scratch, gradient_scratch_floats(node, graph->nodes[max_int(node->input, 0)].shape));
        kernel = larger(kernel, node->weight_count);
        wide = larger(wide, wide_kernel_floats(node, graph->nodes[max_int(node->input, 0)].shape));
    }
    find_last_readers(t);
    t->memory = large_floats_new(values + lay_out_gradients(t, offsets));
    t->scratch = floats_new(scratch);
    t->turned_kernel = floats_new(kernel);
    t->wide_kernel = floats_new(wide);
    if (!t->memory || !t->scratch || !t->wide_kernel || !t->turned_kernel)
        return false;
    float *next = t->memory;
    for (int i = 0; i < graph->count; i++) {
        const bool fused = is_fused_relu(t, &graph->nodes[i]);
        t->values[i] = fused ? t->values[graph->nodes[i].input] : next;
        t->gradients[i] = t->memory + values + offsets[i];
        next += fused ? 0 : tensor_floats(t, i);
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
        .last_reader = calloc(graph->count, sizeof(int)),
        .weight_gradients = floats_new(graph->weight_count),
        .multiply = nn_product_for(isa),
        .lanes = isa == ISA_AVX512 ? 16
                 : isa == ISA_AVX2 ? 8
                                   : 4,
    };
    if (t->values && t->gradients && t->rectified && t->last_reader && t->weight_gradients && allocate_tensors(t))
        return LIMBUS_OK;
    tape_free(t);
    return FAIL_PLAIN(LIMBUS_NO_MEMORY);
}

void tape_free(tape *t) {
    free(t->values);
    free(t->gradients);
    free(t->rectified);
    free(t->last_reader);
    free(t->weight_gradients);
    free(t->memory);
    free(t->scratch);
    free(t->turned_kernel);
    free(t->wide_kernel);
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
        .accumulate = t->last_reader[node->input] != index,
        .rectified = t->rectified[index],
        .seed = nn_dropout_seed(t->seed, index),
        .scratch = t->scratch,
        .wide_kernel = t->wide_kernel,
        .multiply = t->multiply,
        .lanes = t->lanes,
    };
}

static void forward_sample(const layer_pass *p, const float *other, int sample) {
    const nn_node *node = p->node;
    const size_t size = nn_size(node->shape);
    const float *input = p->input + sample * nn_size(p->in);
    float *output = p->output + sample * size;
    if (node->op == NN_CONV_TRANSPOSE) {
        nn_run_conv_transpose(node, input, p->in, p->weights, bias_of(p), p->multiply, output);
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
        if (pass.node->op == NN_CONV)
            conv_forward(&pass);
        else if (pass.node->op == NN_BATCH_NORM)
            batch_norm_forward(&pass);
        else if (pass.node->op == NN_DROPOUT)
            dropout_forward(&pass);
        else if (!is_fused_relu(t, pass.node))
            for (int sample = 0; sample < t->samples; sample++)
                forward_sample(&pass, t->values[max_int(pass.node->other, 0)], sample);
    }
}

/* The same pass, for the node's second operand. */
static layer_pass other_pass(const tape *t, int index) {
    layer_pass pass = pass_of(t, index);
    const int other = pass.node->other;
    pass.in = t->graph->nodes[other].shape;
    pass.input_gradient = t->gradients[other];
    pass.accumulate = t->last_reader[other] != index || other == pass.node->input;
    return pass;
}

static void pass_through(layer_pass p) {
    const size_t count = p.samples * nn_size(p.in);
    if (p.accumulate)
        nn_run_add(p.input_gradient, p.output_gradient, count, p.input_gradient);
    else
        memcpy(p.input_gradient, p.output_gradient, count * sizeof(float));
}

void tape_backward(tape *t) {
    const nn_graph *graph = t->graph;
    for (int i = graph->count - 1; i > 0; i--) {
        layer_pass pass = pass_of(t, i);
        if (t->last_reader[i] == i) /* nothing reads it */
            memset(t->gradients[i], 0, tensor_floats(t, i) * sizeof(float));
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
            pass_through(pass);
            pass_through(other_pass(t, i));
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
            concat_backward(&pass, 0);
            pass = other_pass(t, i);
            concat_backward(&pass, pass.node->shape.channels - pass.in.channels);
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
