/* The one arithmetic kernel: a matrix product whose left side is read through strides.
 * A convolution, its input gradient and its weight gradient are each one such product:
 *
 *   out[row][column][c] = bias[c] + addend[row][column][c] + sum over run, step of
 *                         a[row][column][run][step] * b[run][step][c]
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/cpu.h"

typedef struct {
    int rows, columns, channels, runs, steps;
    const float *a;
    ptrdiff_t a_row, a_column, a_run, a_step; /* strides, in floats */
    const float *b;                           /* dense; readable for a vector past its end */
    const float *bias;                        /* or NULL; readable likewise */
    const float *addend;                      /* or NULL; laid out as `out`, which it may be */
    bool relu;
    float *out;
    ptrdiff_t out_row, out_column;
} nn_product;

typedef void nn_product_kernel(const nn_product *product);

nn_product_kernel FOR_EACH_ISA(nn_product);

nn_product_kernel *nn_product_for(instruction_set isa);
