#include "lab/optimiser.h"

#include <stdlib.h>

#include "base/maths.h"
#include "base/memory.h"
#include "base/status.h"
#include "nn/cpu/product.h"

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

VECTORISED static void step_elementwise(step_sizes sizes, weight_run run) {
    if (sizes.kind == OPTIMISER_SGD) {
        for (size_t i = 0; i < run.count; i++)
            run.weights[i] -= sgd_change(sizes, run.gradients[i], &run.first[i]);
        return;
    }
#pragma omp simd
    for (size_t i = 0; i < run.count; i++)
        run.weights[i] -= adam_change(sizes, run.gradients[i], &run.first[i], &run.second[i]);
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

static void step_orthogonalised(const optimiser *o, weight_run run, int channels, float rate) {
    const int fan_in = (int)(run.count / channels), cells = channels * channels;
    float *x = o->scratch, *next = x + run.count, *gram = next + run.count, *polynomial = gram + cells;
    float norm = 1e-20f;
#pragma omp simd reduction(+ : norm)
    for (size_t i = 0; i < run.count; i++) {
        x[i] = muon_direction(run.gradients[i], &run.first[i]);
        norm += square(x[i]);
    }
    const float shrink = 1 / sqrtf(norm);
    for (size_t i = 0; i < run.count; i++)
        x[i] *= shrink;
    for (int round = 0; round < MUON_ROUNDS; round++) {
        multiply(x, channels, 1, fan_in, channels, x, channels, gram);
        multiply(gram, channels, channels, channels, 1, gram, channels, polynomial);
        for (int i = 0; i < cells; i++)
            polynomial[i] = MUON_B * gram[i] + MUON_C * polynomial[i];
        for (int i = 0; i < cells; i += channels + 1)
            polynomial[i] += MUON_A;
        multiply(x, fan_in, channels, channels, 1, polynomial, channels, next);
        float *previous = x;
        x = next;
        next = previous;
    }
    const float size = rate * muon_gain(fan_in, channels);
    for (size_t i = 0; i < run.count; i++)
        run.weights[i] -= size * x[i];
}

static weight_run run_of(const optimiser *o, nn_graph *graph, const float *gradients, size_t from, size_t count) {
    return (weight_run){graph->weights + from, o->moments + from, o->moments + graph->weight_count + from,
                        gradients + from, count};
}

void optimiser_step(optimiser *o, nn_graph *graph, const float *gradients, float rate) {
    const step_sizes sizes = step_sizes_at(o->kind, o->weight_decay, ++o->steps, rate);
    for (const nn_node *node = graph->nodes; node < graph->nodes + graph->count; node++) {
        const size_t channels = node->shape.channels;
        if (node->op == NN_BATCH_NORM) {
            step_elementwise(sizes, run_of(o, graph, gradients, node->weights, 2 * channels));
            for (size_t i = node->weights + 2 * channels; i < node->weights + 4 * channels; i++)
                graph->weights[i] = mix(graph->weights[i], gradients[i], sizes.statistics_share);
        } else if (nn_has_kernel(node)) {
            const weight_run kernel = run_of(o, graph, gradients, node->weights, nn_fan_in(graph, node) * channels);
            for (size_t i = 0; i < kernel.count; i++)
                kernel.weights[i] *= sizes.kept;
            if (is_orthogonalised(o->kind, node))
                step_orthogonalised(o, kernel, (int)channels, rate);
            else
                step_elementwise(sizes, kernel);
            if (node->window.bias)
                step_elementwise(sizes, run_of(o, graph, gradients, node->weights + kernel.count, channels));
        }
    }
}
