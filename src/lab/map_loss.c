#include "lab/map_loss.h"

#include "lab/map_maths.h"

enum { LOSS_LANES = 64 };

/* Sums are kept in lanes, each of which only ever sees one map. `logits` may be `gradients`. */
VECTORISED static float sample_loss(const float *logits, const float *targets, int size, int maps, float scale,
                                    float *gradients) {
    const float *weights = targets + size, pixels = (float)size / (float)maps;
    float entropy[LOSS_LANES] = {0}, both[LOSS_LANES] = {0}, either[LOSS_LANES] = {0};
    for (int at = 0; at < size; at += LOSS_LANES)
#pragma omp simd
        for (int lane = 0; lane < LOSS_LANES; lane++) {
            const float logit = logits[at + lane], target = targets[at + lane];
            entropy[lane] += map_terms(logit, target).entropy;
            both[lane] += map_terms(logit, target).both;
            either[lane] += map_terms(logit, target).either;
            gradients[at + lane] = sigmoid(logit);
        }
    for (int lane = maps; lane < LOSS_LANES; lane++) {
        entropy[lane % maps] += entropy[lane];
        both[lane % maps] += both[lane];
        either[lane % maps] += either[lane];
    }
    float loss = 0, gain[LOSS_LANES], dice[LOSS_LANES], inverse[LOSS_LANES];
    for (int lane = 0; lane < LOSS_LANES; lane++) {
        const int map = lane % maps;
        const map_score score = map_score_of((map_sums){entropy[map], both[map], either[map]}, pixels);
        gain[lane] = scale * weights[map];
        inverse[lane] = score.inverse;
        dice[lane] = score.dice;
        loss += lane < maps ? gain[lane] * score.loss : 0;
    }
    for (int at = 0; at < size; at += LOSS_LANES)
#pragma omp simd
        for (int lane = 0; lane < LOSS_LANES; lane++)
            gradients[at + lane] =
                gain[lane] * map_gradient(gradients[at + lane], targets[at + lane], dice[lane], inverse[lane], pixels);
    return loss;
}

float map_loss(const shard *s, const float *outputs, float *gradients) {
    const size_t size = nn_size(s->output);
    const int maps = s->output.channels;
    float loss = 0;
    for (int i = 0; i < s->count; i++)
        loss += sample_loss(outputs + i * size, s->labels + i * map_label_floats(s->output), (int)size, maps,
                            1 / (float)s->count, gradients + i * size);
    return loss;
}

static ALWAYS_INLINE float loss_of_classes(const shard *s, const float *restrict outputs, float *gradients,
                                           const int classes) {
    const size_t size = s->count * nn_size(s->output);
    for (size_t at = 0; at < size; at += classes)
#pragma GCC unroll 4
        for (int k = 0; k < classes; k++)
            gradients[at + k] = outputs[at + k] - class_rivals(outputs + at, classes, k);
    const float loss = map_loss(s, gradients, gradients);
    for (size_t at = 0; at < size; at += classes) {
        float rivals[MAX_CLASSES], of_maps[MAX_CLASSES];
#pragma GCC unroll 4
        for (int k = 0; k < classes; k++) {
            rivals[k] = class_rivals(outputs + at, classes, k);
            of_maps[k] = gradients[at + k];
        }
#pragma GCC unroll 4
        for (int k = 0; k < classes; k++)
            gradients[at + k] = class_gradient(outputs + at, rivals, of_maps, classes, k);
    }
    return loss;
}

/* A constant number of classes lets the loops over pixels vectorise. */
VECTORISED static float loss_of_two_or_four(const shard *s, const float *outputs, float *gradients) {
    return s->output.channels == 2 ? loss_of_classes(s, outputs, gradients, 2)
                                   : loss_of_classes(s, outputs, gradients, 4);
}

float class_loss(const shard *s, const float *outputs, float *gradients) {
    return loss_of_two_or_four(s, outputs, gradients);
}
