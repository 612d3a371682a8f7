/* The arithmetic of the map losses, for every back end. Each map of a sample costs its weight times
 *
 *   mean cross-entropy + 1 - dice,   dice = (2 sum(p t) + s) / (sum(p) + sum(t) + s),
 *
 * where p is the sigmoid of a pixel's logit and t its target. */
#pragma once

#include "lab/fast_maths.h"

enum { MAX_CLASSES = 4 };

/* Over the pixels of one map of one sample. */
typedef struct {
    float entropy, both, either;
} map_sums;

typedef struct {
    float loss;          /* before the map's weight */
    float dice, inverse; /* the second is 1 over the first's denominator */
} map_score;

HOST_DEVICE static inline map_sums map_terms(float logit, float target) {
    const float p = sigmoid(logit);
    const map_sums terms = {log_add(logit, 0) - logit * target, p * target, p + target};
    return terms;
}

HOST_DEVICE static inline map_score map_score_of(map_sums sums, float pixels) {
    const float smoothing = 0.004f * pixels, inverse = 1 / (sums.either + smoothing);
    const float dice = (2 * sums.both + smoothing) * inverse;
    const map_score score = {sums.entropy / pixels + 1 - dice, dice, inverse};
    return score;
}

/* Of the map's loss, with respect to one logit. */
HOST_DEVICE static inline float map_gradient(float p, float target, float dice, float inverse, float pixels) {
    return (p - target) / pixels + (dice - 2 * target) * inverse * p * (1 - p);
}

/* Where a pixel's logits are softmax classes, class k is judged as a map whose logit is logits[k] less this. Its
 * sigmoid is the class's softmax probability, so each class can be labelled or not by itself. */
HOST_DEVICE static inline float class_rivals(const float *logits, int classes, int k) {
    float rivals = logits[(k + 1) % classes];
    for (int i = 2; i < classes; i++)
        rivals = log_add(rivals, logits[(k + i) % classes]);
    return rivals;
}

/* The gradient of one pixel's logit j, from those of its classes' maps, and from class_rivals of each. */
HOST_DEVICE static inline float class_gradient(const float *logits, const float *rivals, const float *map_gradients,
                                               int classes, int j) {
    float gradient = map_gradients[j];
    for (int i = 1; i < classes; i++)
        gradient -= map_gradients[(j + i) % classes] * exp_negative(rivals[(j + i) % classes] - logits[j]);
    return gradient;
}
