/* Elastic matching: from the tallies of two codes to a distance. */
#pragma once

#include "iris/cpu/tally.h"

/* For 1 false match in a million comparisons; docs/accuracy.md derives it. */
#define DEFAULT_THRESHOLD 0.427f

#define DISTANCE_PER_DEVIATION 0.01f

/* The best way to lay one code on another. */
typedef struct {
    float agreement;       /* agreeing less differing bits, less the cost of bending */
    float bits;            /* compared */
    float chance_variance; /* of the agreement, for each compared bit, where the codes are out of line */
    float chance_spread;   /* the sum over sectors of the square root of their compared bits */
    float shift;           /* the mean over the compared bits, in columns */
} alignment;

alignment align_codes(const tally *counts, int planes);

/* Leaves the decision to the caller. The only reason that it gives is LIMBUS_LITTLE_OVERLAP. */
limbus_comparison compare_codes(tally_kernel *kernel, const iris_code *a, const iris_code *b, int planes);
