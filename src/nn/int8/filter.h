/* Float kernels turned into bytes. */
#pragma once

#include "nn/int8/program.h"

/* Makes `step->filter` for the step's shapes and window. `kernel` is as in a graph, and readable for a vector past its
 * end. Returns the floats of scratch that the step needs, or 0 if memory runs out. */
size_t int8_filter_make(int8_step *step, const float *kernel);
void int8_filter_free(int8_filter *filter);

/* A transposed convolution is a convolution to stride x stride times the channels, then a pixel shuffle. Returns that
 * convolution's kernel, to be released with free, or NULL if memory runs out. */
float *int8_untranspose(const nn_step *transposed, const float *kernel, nn_window *window);
