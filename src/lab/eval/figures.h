/* Every figure that an evaluation can give. One that the labels do not allow is NaN. */
#pragma once

#include <stdbool.h>

typedef enum {
    /* Each image has a value of these. */
    IRIS_FOUND,
    UNUSABLE,
    IOU,
    E1,
    F1,
    LOCATED,
    PUPIL_CENTRE,
    PUPIL_RADIUS,
    IRIS_CENTRE,
    IRIS_RADIUS,
    RADIUS_FOUND,
    EYES_FOUND,
    BOTH_EYES,
    WORSE_EYE,
    DISC_IOU,
    IMAGE_FIGURES,
    /* These come from pairs. */
    EER = IMAGE_FIGURES,
    D_PRIME,
    FNMR_AT_1E_2, /* then at each tenth of that false-match rate */
    FNMR_AT_1E_3,
    FNMR_AT_1E_4,
    FNMR_AT_1E_5,
    FNMR_AT_1E_6,
    DEFAULT_FNMR,
    RANK_1,
    RESAMPLED_FIGURES,
    /* Counts, which have no interval. */
    FALSE_MATCHES = RESAMPLED_FIGURES,
    MATED_PAIRS,
    OTHER_PAIRS,
    IMAGE_COUNT,
    FIGURE_COUNT
} figure;

typedef struct {
    const char *key, *title; /* for programs and for people */
    int decimals;            /* that people are shown */
    bool is_median;          /* over the images; else it is their mean */
} figure_kind;

extern const figure_kind FIGURES[FIGURE_COUNT];
