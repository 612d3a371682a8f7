#include "lab/map_loss.h"

#include "lab/fast_maths.h"

enum { LOSS_LANES = 64 };

/* Cross-entropy plus soft Dice, 1 - (2 sum(p t) + s) / (sum(p) + sum(t) + s), for each labelled map.
 * Sums are kept in lanes, each of which only ever sees one map. */
VECTORISED static float sample_loss(const float *logits, const float *targets, int size, int maps, float scale,
                                    float *gradients) {
    const float *weights = targets + size, pixels = (float)size / (float)maps, smoothing = 0.004f * pixels;
    float entropy[LOSS_LANES] = {0}, both[LOSS_LANES] = {0}, either[LOSS_LANES] = {0};
    for (int at = 0; at < size; at += LOSS_LANES)
#pragma omp simd
        for (int lane = 0; lane < LOSS_LANES; lane++) {
            const float logit = logits[at + lane], target = targets[at + lane], tail = exp_negative(fabsf(logit));
            const float p = gradients[at + lane] = (logit > 0 ? 1 : tail) / (1 + tail);
            entropy[lane] += max_float(logit, 0) - logit * target + log_one_plus(tail);
            both[lane] += p * target;
            either[lane] += p + target;
        }
    for (int lane = maps; lane < LOSS_LANES; lane++) {
        entropy[lane % maps] += entropy[lane];
        both[lane % maps] += both[lane];
        either[lane % maps] += either[lane];
    }
    float loss = 0, gain[LOSS_LANES], dice[LOSS_LANES], inverse[LOSS_LANES];
    for (int lane = 0; lane < LOSS_LANES; lane++) {
        const int map = lane % maps;
        gain[lane] = scale * weights[map];
        inverse[lane] = 1 / (either[map] + smoothing);
        dice[lane] = (2 * both[map] + smoothing) * inverse[lane];
        loss += lane < maps ? gain[lane] * (entropy[map] / pixels + 1 - dice[lane]) : 0;
    }
    for (int at = 0; at < size; at += LOSS_LANES)
#pragma omp simd
        for (int lane = 0; lane < LOSS_LANES; lane++) {
            const float p = gradients[at + lane], target = targets[at + lane];
            gradients[at + lane] =
                gain[lane] * ((p - target) / pixels + (dice[lane] - 2 * target) * inverse[lane] * p * (1 - p));
        }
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
