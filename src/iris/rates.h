/* What a distance means: the rate at which different eyes come that near. docs/accuracy.md derives it. */
#pragma once

#include <stdbool.h>

#include "iris/match.h"

#define DEFAULT_FALSE_MATCH_RATE 1e-6 /* at DEFAULT_THRESHOLD */

/* Of different eyes' distances: the mean, and the step down that makes a false match e times rarer. */
#define CHANCE_DISTANCE (0.5f - 1.1f * DISTANCE_PER_DEVIATION)
#define TAIL_STEP (0.45f * DISTANCE_PER_DEVIATION)

/* For one comparison; at most 1. */
double false_match_rate(float distance);
float distance_for_rate(double rate);
/* Whether the rate lies beyond what pairs of real eyes have shown. */
bool rate_is_extrapolated(double rate);

/* The threshold at which the share `false_positive_rate` of strangers find a match in `comparisons` tries.
 * It is never looser than DEFAULT_THRESHOLD. */
float threshold_for_search(double comparisons, double false_positive_rate);

/* Both give the distance of one comparison that is as rare. The best of several tries is luckier than one, and pays for
 * it. Two eyes are independent, so their sum has sqrt(2) times the deviation. */
float best_of_tries(float distance, int tries);
float of_both_eyes(float first, float second);

/* If two eyes match together at `threshold`, the better is within this alone. */
float limit_for_either_eye(float threshold);
