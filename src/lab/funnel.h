/* A funnel is a convolution from many channels to a few, which keeps its size: a dense block's layer. Its outputs
 * cannot fill a vector, so these passes vectorise over something else. Neither makes a padded copy of the large input.
 */
#pragma once

#include "lab/gradients.h"

bool is_funnel(const nn_node *node, nn_shape in);
size_t funnel_scratch_floats(const nn_node *node, nn_shape in);

/* Multiplies each input pixel by all taps at once, then sums each output's taps from its neighbours. */
void funnel_forward(const layer_pass *p, const float *bias);
/* Of the kernel, without the bias. The vectors run over the input's channels. */
void funnel_kernel_gradient(const layer_pass *p);
