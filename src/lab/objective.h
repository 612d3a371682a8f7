/* What a network is trained for: where its samples come from, and how its output is judged. */
#pragma once

#include "nn/graph.h"
#include "synth/canvas.h"

/* The samples that one thread works on, one after another in each array. */
typedef struct {
    int count;
    nn_shape input, output;
    float *inputs, *labels;
    canvas canvas, patch; /* of the input's size: to paint on, and for a part to be set into that */
} shard;

typedef struct {
    const void *data;
    size_t label_floats; /* for each sample */
    /* Both may run on several threads at once, each with its own shard. */
    void (*draw)(const void *data, bool held_out, rng *random, shard *s);
    /* Returns the mean loss of the shard's samples, and sets its gradient with respect to the outputs. */
    float (*loss)(const shard *s, const float *outputs, float *gradients);
} objective;
