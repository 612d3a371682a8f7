/* A graph run in training mode over a few samples, keeping every tensor so that gradients can flow back. */
#pragma once

#include "nn/cpu/product.h"
#include "nn/graph.h"

typedef struct {
    const nn_graph *graph; /* borrowed; its weights may change between passes */
    int samples;
    float **values, **gradients; /* of each node, sample after sample; gradients share memory */
    bool *rectified;             /* batch norm that does the following ReLU too, in the same tensor */
    int *last_reader; /* of each node; it is the first to write that node's gradient, and the others add to it */
    /* Laid out as the graph's weights. In place of batch norm's mean and variance stand those of these samples. */
    float *weight_gradients;
    uint32_t seed; /* of dropout: set it anew before each forward pass */
    float *memory, *scratch, *turned_kernel, *wide_kernel;
    nn_product_kernel *multiply;
    int lanes; /* floats in its vectors */
} tape;

limbus_status tape_new(const nn_graph *graph, int samples, instruction_set isa, tape *t);
void tape_free(tape *t);

/* From values[0] to the last node's values. */
void tape_forward(tape *t);
/* From the last node's gradients to weight_gradients. Follows tape_forward, and overwrites the first. */
void tape_backward(tape *t);
