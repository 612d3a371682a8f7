/* A graph run in training mode over a few samples, keeping every tensor so that gradients can flow back. */
#pragma once

#include "nn/cpu/product.h"
#include "nn/graph.h"

typedef struct {
    const nn_graph *graph; /* borrowed; its weights may change between passes */
    int samples;
    float **values, **gradients; /* of each node, sample after sample */
    bool *rectified;             /* batch norm that does the following ReLU too, in the same tensor */
    /* Laid out as the graph's weights. In place of batch norm's mean and variance stand those of these samples. */
    float *weight_gradients;
    uint32_t seed; /* of dropout: set it anew before each forward pass */
    float *memory, *scratch, *turned_kernel;
    nn_product_kernel *multiply;
} tape;

limbus_status tape_new(const nn_graph *graph, int samples, instruction_set isa, tape *t);
void tape_free(tape *t);

/* From values[0] to the last node's values. */
void tape_forward(tape *t);
/* From the last node's gradients to weight_gradients. Follows tape_forward. */
void tape_backward(tape *t);
