#include "lab/optimiser.h"

#include <stdlib.h>

#include "base/maths.h"
#include "base/memory.h"
#include "base/status.h"
#include "nn/cpu/product.h"

static const float MOMENTUM = 0.9f, SQUARE_MOMENTUM = 0.99f, MUON_MOMENTUM = 0.95f, STATISTICS_RATE = 0.01f;

/* A run of weights, with their gradients and state. */
typedef struct {
    float *weights, *first, *second;
    const float *gradients;
    size_t count;
} weight_run;

limbus_status optimiser_new(const nn_graph *graph, optimiser_kind kind, float weight_decay, optimiser *o) {
    size_t scratch = 0;
    for (const nn_node *node = graph->nodes; node < graph->nodes + graph->count; node++) {
        const size_t channels = node->shape.channels, needed = 2 * (node->weight_count + channels * channels);
        scratch = needed > scratch ? needed : scratch;
    }
    *o = (optimiser){kind, weight_decay, 0, floats_new(2 * graph->weight_count), floats_new(scratch)};
    if (o->moments && o->scratch)
        return LIMBUS_OK;
    optimiser_free(o);
    return FAIL_PLAIN(LIMBUS_NO_MEMORY);
}

void optimiser_free(optimiser *o) {
    free(o->moments);
    free(o->scratch);
    *o = (optimiser){0};
}

VECTORISED static void step_elementwise(const optimiser *o, weight_run run, float rate) {
    const float first_gain = 1 / (1 - powf(MOMENTUM, (float)o->steps));
    const float second_gain = 1 / (1 - powf(SQUARE_MOMENTUM, (float)o->steps));
    if (o->kind == OPTIMISER_SGD) {
        for (size_t i = 0; i < run.count; i++) {
            run.first[i] = MOMENTUM * run.first[i] + run.gradients[i];
            run.weights[i] -= rate * run.first[i];
        }
        return;
    }
#pragma omp simd
    for (size_t i = 0; i < run.count; i++) {
        run.first[i] = mix(run.gradients[i], run.first[i], MOMENTUM);
        run.second[i] = mix(square(run.gradients[i]), run.second[i], SQUARE_MOMENTUM);
        run.weights[i] -= rate * first_gain * run.first[i] / (sqrtf(second_gain * run.second[i]) + 1e-8f);
    }
}

/* out (rows x columns) = a (rows x inner, through strides) times b (inner x columns) */
static void multiply(const float *a, int rows, int row_stride, int inner, int inner_stride, const float *b, int columns,
                     float *out) {
    nn_product_for(isa_best())(&(nn_product){.rows = rows,
                                             .columns = 1,
                                             .channels = columns,
                                             .runs = 1,
                                             .steps = inner,
                                             .a = a,
                                             .a_row = row_stride,
                                             .a_step = inner_stride,
                                             .b = b,
                                             .out = out,
                                             .out_row = columns});
}

/* Muon (Jordan et al., 2024). Five Newton-Schulz rounds, X <- X (a + b G + c G^2) with G = X'X, bring the momentum's
 * singular values near 1. The step is then scaled to AdamW's usual size, so that one rate serves both. */
static void step_orthogonalised(const optimiser *o, weight_run run, int channels, float rate) {
    const int fan_in = (int)(run.count / channels), cells = channels * channels;
    float *x = o->scratch, *next = x + run.count, *gram = next + run.count, *polynomial = gram + cells;
    float norm = 1e-20f;
#pragma omp simd reduction(+ : norm)
    for (size_t i = 0; i < run.count; i++) {
        run.first[i] = mix(run.gradients[i], run.first[i], MUON_MOMENTUM);
        x[i] = mix(run.gradients[i], run.first[i], MUON_MOMENTUM);
        norm += square(x[i]);
    }
    const float shrink = 1 / sqrtf(norm);
    for (size_t i = 0; i < run.count; i++)
        x[i] *= shrink;
    for (int round = 0; round < 5; round++) {
        multiply(x, channels, 1, fan_in, channels, x, channels, gram);
        multiply(gram, channels, channels, channels, 1, gram, channels, polynomial);
        for (int i = 0; i < cells; i++)
            polynomial[i] = -4.775f * gram[i] + 2.0315f * polynomial[i];
        for (int i = 0; i < cells; i += channels + 1)
            polynomial[i] += 3.4445f;
        multiply(x, fan_in, channels, channels, 1, polynomial, channels, next);
        float *previous = x;
        x = next;
        next = previous;
    }
    const float size = 0.2f * rate * sqrtf((float)max_int(fan_in, channels));
    for (size_t i = 0; i < run.count; i++)
        run.weights[i] -= size * x[i];
}

static weight_run run_of(const optimiser *o, nn_graph *graph, const float *gradients, size_t from, size_t count) {
    return (weight_run){graph->weights + from, o->moments + from, o->moments + graph->weight_count + from,
                        gradients + from, count};
}

void optimiser_step(optimiser *o, nn_graph *graph, const float *gradients, float rate) {
    o->steps++;
    for (const nn_node *node = graph->nodes; node < graph->nodes + graph->count; node++) {
        const size_t channels = node->shape.channels;
        if (node->op == NN_BATCH_NORM) {
            step_elementwise(o, run_of(o, graph, gradients, node->weights, 2 * channels), rate);
            const float share = max_float(STATISTICS_RATE, 2 / (float)(o->steps + 1));
            for (size_t i = node->weights + 2 * channels; i < node->weights + 4 * channels; i++)
                graph->weights[i] = mix(graph->weights[i], gradients[i], share);
        } else if (node->op == NN_CONV) {
            const weight_run kernel = run_of(o, graph, gradients, node->weights, nn_fan_in(graph, node) * channels);
            const float kept = 1 - rate * o->weight_decay;
            for (size_t i = 0; i < kernel.count; i++)
                kernel.weights[i] *= kept;
            if (o->kind == OPTIMISER_MUON && node->input > 0 && !node->window.bias)
                step_orthogonalised(o, kernel, (int)channels, rate);
            else
                step_elementwise(o, kernel, rate);
            if (node->window.bias)
                step_elementwise(o, run_of(o, graph, gradients, node->weights + kernel.count, channels), rate);
        }
    }
}
