/* A graph made ready to run on the CPU: fused into steps, with its tensors sharing one arena. */
#pragma once

#include "nn/cpu/product.h"
#include "nn/fuse.h"

/* Read-only once made, and independent of its graph. Each thread runs it in its own arena. */
typedef struct {
    nn_shape input, output;
    int count; /* of steps */
    size_t arena_floats;
    struct int8_program *int8; /* or NULL, and then the rest runs it in float */
    nn_fused fused;
    size_t *offsets;        /* in the arena, of each graph node's tensor */
    size_t result, scratch; /* offsets in the arena */
    nn_product_kernel *multiply;
} nn_plan;

limbus_status nn_plan_make(const nn_graph *graph, instruction_set isa, nn_plan *plan);
/* Multiplies in 8 bits: several times as fast, within about 2% of float, and the same to the bit on every processor.
 * A graph too wide for that gets a float plan. */
limbus_status nn_plan_make_int8(const nn_graph *graph, instruction_set isa, nn_plan *plan);
void nn_plan_free(nn_plan *plan);

/* The input is read from the start of `arena`, which comes from floats_new, and overwritten. Returns the output, which
 * lies in the arena. */
const float *nn_plan_run(const nn_plan *plan, float *arena);
