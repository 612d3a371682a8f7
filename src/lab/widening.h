/* A convolution with few channels leaves most of a vector idle. Widened, a group of neighbouring pixels is computed as
 * one pixel with all their channels, from a kernel that holds a shifted copy for each. */
#pragma once

#include "nn/cpu/product.h"

/* How many pixels to group, given vectors of `lanes` floats; 1 where it would not pay. */
int widening_of(const nn_product *convolution, int lanes);
/* Working memory for the kernel and bias of a convolution with this many kernel rows, floats in each, and floats from
 * one pixel's window to the next's. */
size_t widened_floats(int runs, int steps, int shift);
/* The product's shape alone. */
nn_product widened_shape(nn_product convolution, int group);
/* The same product, with its kernel and bias copied into `memory`. */
nn_product widened(nn_product convolution, int group, float *memory);
/* Adds the gradient of a widened kernel up into that of the convolution's own. */
void fold_widened(const nn_product *convolution, int group, const float *wide, float *gradients);
