/* Gradient steps. Weight decay is decoupled, and applies to convolution kernels only. */
#pragma once

#include "lab/update_rules.h"

typedef struct {
    optimiser_kind kind;
    float weight_decay;
    int64_t steps;
    float *moments; /* the state: first moments laid out as the graph's weights, then second moments */
    float *scratch;
} optimiser;

limbus_status optimiser_new(const nn_graph *graph, optimiser_kind kind, float weight_decay, optimiser *o);
void optimiser_free(optimiser *o);

/* `gradients` is laid out as a tape's weight_gradients. Also moves batch norm's running statistics. */
void optimiser_step(optimiser *o, nn_graph *graph, const float *gradients, float rate);
