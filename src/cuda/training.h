/* What limbus-cuda-train.so offers the lab. A learner belongs to one thread. */
#pragma once

#include "base/device.h"
#include "lab/update_rules.h"

#define GPU_TRAINING_MODULE "limbus-cuda-train.so"

typedef struct gpu_learner gpu_learner;

typedef struct {
    int samples; /* in a step; batch norm sees them all */
    optimiser_kind optimiser;
    bool classes; /* `queue_step` takes class_loss in place of map_loss */
    bool exact;   /* float tensors in place of bfloat16 */
} gpu_learner_settings;

/* One step on a loss of lab/map_loss.h. Its arrays come from `host_floats`, and are in use until `wait` returns. */
typedef struct {
    const float *inputs, *labels;
    float *loss;
    uint32_t seed; /* of dropout */
    step_sizes sizes;
} gpu_step;

typedef struct {
    gpu_finder *find_gpu;
    /* Copies the graph's weights and an optimiser's `moments`, and borrows the graph's nodes. */
    gpu_error (*open)(const nn_graph *graph, const float *moments, gpu_learner_settings settings,
                      gpu_learner **learner);
    void (*close)(gpu_learner *learner);
    /* Memory that the GPU copies from in the background. The learner owns it. */
    gpu_error (*host_floats)(gpu_learner *learner, size_t count, float **floats);

    gpu_error (*queue_step)(gpu_learner *learner, gpu_step step);
    gpu_error (*wait)(gpu_learner *learner);

    /* A step in three parts, for a loss that the CPU works out. `weight_gradients` may be NULL. */
    gpu_error (*forward)(gpu_learner *learner, const float *inputs, uint32_t seed, float *outputs);
    gpu_error (*backward)(gpu_learner *learner, const float *output_gradients, float *weight_gradients);
    gpu_error (*update)(gpu_learner *learner, step_sizes sizes);

    /* The state after all queued steps. */
    gpu_error (*fetch)(gpu_learner *learner, float *weights, float *moments);
} gpu_training_module;
