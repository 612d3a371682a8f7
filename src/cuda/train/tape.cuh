/* A graph in training mode on the GPU: the counterpart of lab/tape.h. All calls only queue work, so can be recorded. */
#pragma once

#include "cuda/runtime.cuh"
#include "nn/graph.h"

/* Device memory that a tape shares with its optimiser. */
struct learnt_arrays {
    float *weights, *gradients; /* laid out as the graph's weights, and as a CPU tape's weight_gradients */
    const uint32_t *seed;       /* of dropout */
};

struct gpu_tape {
    virtual ~gpu_tape() = default;
    virtual cudaStream_t queue() const = 0;
    /* Inputs, outputs and their gradients are dense floats, in device memory. */
    virtual void forward(const float *inputs, float *outputs) = 0;
    virtual void backward(const float *output_gradients) = 0;
};

/* Tensors are bfloat16, or with `exact`, float. Borrows the graph's nodes. */
std::unique_ptr<gpu_tape> gpu_tape_new(const nn_graph &graph, int samples, bool exact, learnt_arrays arrays);
