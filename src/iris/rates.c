#include "iris/rates.h"

#include "base/maths.h"

static const double LEAST_MEASURED_RATE = 5e-6; /* no false match in 600,000 pairs */

double false_match_rate(float distance) {
    return fmin(DEFAULT_FALSE_MATCH_RATE * exp((double)(distance - DEFAULT_THRESHOLD) / TAIL_STEP), 1);
}

float distance_for_rate(double rate) {
    return clamp(DEFAULT_THRESHOLD + TAIL_STEP * (float)log(rate / DEFAULT_FALSE_MATCH_RATE), 0, 0.5f);
}

bool rate_is_extrapolated(double rate) {
    return rate < LEAST_MEASURED_RATE;
}

float threshold_for_search(double comparisons, double false_positive_rate) {
    return min_float(distance_for_rate(false_positive_rate / fmax(comparisons, 1)), DEFAULT_THRESHOLD);
}

float best_of_tries(float distance, int tries) {
    return distance + TAIL_STEP * logf((float)tries);
}

float of_both_eyes(float first, float second) {
    return CHANCE_DISTANCE - (2 * CHANCE_DISTANCE - first - second) / sqrtf(2);
}

float limit_for_either_eye(float threshold) {
    const float fused = threshold - TAIL_STEP * logf(3); /* each eye and their sum are three tries */
    return max_float(CHANCE_DISTANCE - (CHANCE_DISTANCE - fused) / sqrtf(2), threshold);
}
