/* The loss of the networks that give maps. */
#pragma once

#include "lab/objective.h"

/* A sample's labels are its target maps, laid out as the output, and then a weight for each map: 0 if unlabelled. */
static inline size_t map_label_floats(nn_shape output) {
    return nn_size(output) + output.channels;
}

/* The number of maps must be a power of two, and a sample's size a multiple of 64. */
float map_loss(const shard *s, const float *outputs, float *gradients);
/* The same for an output of 2 or 4 softmax classes. lab/map_maths.h defines both. */
float class_loss(const shard *s, const float *outputs, float *gradients);
