/* How a gradient moves a weight. The optimisers of the CPU and the GPU share these formulas. */
#pragma once

#include <math.h>

#include "base/host_device.h"
#include "nn/graph.h"

typedef enum {
    OPTIMISER_ADAMW,
    OPTIMISER_SGD,  /* with momentum 0.9 */
    OPTIMISER_MUON, /* orthogonalised momentum for the inner kernels, AdamW for the rest */
    OPTIMISER_COUNT
} optimiser_kind;

#define MOMENTUM 0.9f
#define SQUARE_MOMENTUM 0.99f
#define MUON_MOMENTUM 0.95f

/* Muon (Jordan et al., 2024). Newton-Schulz rounds, X <- X (a + b G + c G^2) with G = X'X, bring the momentum's
 * singular values near 1. */
enum { MUON_ROUNDS = 5 };
#define MUON_A 3.4445f
#define MUON_B (-4.775f)
#define MUON_C 2.0315f

/* What is the same for every weight in one step. */
typedef struct {
    optimiser_kind kind;
    float rate;
    float kept;                    /* of a kernel, after weight decay */
    float first_gain, second_gain; /* undo the moments' start from zero */
    float statistics_share;        /* of this batch, in batch norm's running statistics */
} step_sizes;

/* Steps count from 1. */
static inline step_sizes step_sizes_at(optimiser_kind kind, float weight_decay, int64_t step, float rate) {
    const step_sizes sizes = {kind,
                              rate,
                              1 - rate * weight_decay,
                              1 / (1 - powf(MOMENTUM, (float)step)),
                              1 / (1 - powf(SQUARE_MOMENTUM, (float)step)),
                              fmaxf(0.01f, 2 / (float)(step + 1))};
    return sizes;
}

/* Each updates the weight's moments, and returns what to subtract from it. */
HOST_DEVICE static inline float sgd_change(step_sizes s, float gradient, float *first) {
    *first = MOMENTUM * *first + gradient;
    return s.rate * *first;
}

HOST_DEVICE static inline float adam_change(step_sizes s, float gradient, float *first, float *second) {
    *first = gradient + (*first - gradient) * MOMENTUM;
    *second = gradient * gradient + (*second - gradient * gradient) * SQUARE_MOMENTUM;
    return s.rate * s.first_gain * *first / (sqrtf(s.second_gain * *second) + 1e-8f);
}

/* Updates the momentum, and returns the entry of X, before it is scaled to norm 1. */
HOST_DEVICE static inline float muon_direction(float gradient, float *first) {
    *first = gradient + (*first - gradient) * MUON_MOMENTUM;
    return gradient + (*first - gradient) * MUON_MOMENTUM;
}

/* Scales the orthogonalised step to AdamW's usual size, so that one rate serves both. */
static inline float muon_gain(int fan_in, int channels) {
    return 0.2f * sqrtf((float)(fan_in > channels ? fan_in : channels));
}

static inline bool is_orthogonalised(optimiser_kind kind, const nn_node *node) {
    return kind == OPTIMISER_MUON && node->op == NN_CONV && node->input > 0 && !node->window.bias;
}
