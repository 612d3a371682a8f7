/* A graph made ready to run: batch norm folded, additions and ReLUs fused, and tensors sharing one arena. */
#pragma once

#include "nn/cpu/product.h"
#include "nn/graph.h"

typedef struct {
    nn_node node; /* its `input` and `other` are the tensors read; a fused addition is in `other` */
    int output;   /* the last graph node fused into this step */
    bool relu;
    nn_shape in;
    size_t kernel, bias; /* into the plan's weights; for batch norm, its scale and shift */
} nn_step;

/* Read-only once made, and independent of its graph. Each thread runs it in its own arena. */
typedef struct {
    nn_step *steps;
    int count;
    size_t *offsets; /* in the arena, of each graph node's tensor */
    float *weights;
    nn_shape input, output;
    size_t result, scratch; /* offsets in the arena */
    size_t arena_floats;
    nn_product_kernel *multiply;
} nn_plan;

limbus_status nn_plan_make(const nn_graph *graph, instruction_set isa, nn_plan *plan);
void nn_plan_free(nn_plan *plan);

/* The input is read from the start of `arena`, and overwritten. Returns the output, which lies in the arena. */
const float *nn_plan_run(const nn_plan *plan, float *arena);
