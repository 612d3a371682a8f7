/* The distances of any number of pairs, in bounded memory, and the error rates that follow from them. */
#pragma once

#include "cli/common/specimen.h"

/* A level is a distance in steps, from 0 to 0.5; the one above stands for a pair without a distance. */
enum { NO_DISTANCE = DISTANCE_STEPS / 2 + 1, LEVELS = NO_DISTANCE + 1 };

typedef struct {
    int level, a, b; /* a and b are images */
} scored_pair;

/* Every pair is counted. Those nearest to being errors, up to some hundred thousand, are also kept by name. */
typedef struct {
    bool mated;
    double *counts; /* [LEVELS] */
    double total;
    scored_pair *kept;
    int kept_count, cut; /* a pair is kept if fewer than `cut` levels lie between it and the worst level */
} score_set;

score_set score_set_new(bool mated);
void score_set_free(score_set *s);
void score_set_add(score_set *s, scored_pair pair);
/* Puts the worst of the kept pairs first. */
void score_set_sort(score_set *s);

/* The counts if each image's person is there `weights[image]` times. Pairs that were not kept count once. */
void score_set_resample(const score_set *s, const float *weights, double counts[LEVELS]);

/* Sets the EER, d' and the FNMRs at fixed FMRs among `figures`, unless either kind of pair is missing. */
void error_rates(const double mated[LEVELS], const double others[LEVELS], double *figures);

/* [[threshold, FMR, FNMR], ...], both in percent, at points about evenly spaced on logarithmic axes. */
json_t *tradeoff_curve(const score_set *mated, const score_set *others);
/* [[distance, percent of the pairs], ...] */
json_t *histogram_curve(const score_set *s);
