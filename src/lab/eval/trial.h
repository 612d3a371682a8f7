/* One system's run over a collection's images: what it made of each, and how that compares with the labels. */
#pragma once

#include "cli/common/specimen.h"
#include "lab/eval/collection.h"
#include "lab/eval/figures.h"

typedef struct {
    limbus_status flaw; /* why there is no iris, or why it cannot decide a comparison */
    limbus_circle pupil, iris;
    float confidence;
    double values[IMAGE_FIGURES];
    specimen specimen;
} outcome;

typedef struct {
    const collection *data;
    const matcher *matcher;
    float shrink;         /* each image's sides are multiplied by this */
    bool identities_only; /* the other labels fit only at full size */
    bool quiet;           /* about files that cannot be read, because an earlier trial has named them */
    outcome *outcomes;
    int unreadable; /* images or masks */
} trial;

/* Fills in the rest of a trial whose first five fields are set. */
void trial_run(trial *t);
void trial_free(trial *t);
