/* A pool of normalised sheets to learn encoders from. Each is an augmented capture, segmented and unwrapped by the
 * library itself, so that it has the library's own errors. */
#pragma once

#include "iris/networks.h"
#include "lab/dataset.h"

enum { CAPTURES_PER_GROUP = 4, SHEET_STEPS = 63 /* for each unit of a normalised value */ };

typedef struct {
    int8_t values[SHEET_ROWS][ENCODER_COLUMNS];
    uint16_t mask[CODE_COLUMNS]; /* as from sheet_cell_mask */
} stored_sheet;

typedef struct {
    uint64_t eye;
    int camera; /* equal for groups from one source that are mirrored alike, and so share their reflections */
    stored_sheet captures[CAPTURES_PER_GROUP];
} sheet_group;

typedef struct {
    sheet_group *groups; /* those to train on, then those held out; release with free */
    int count, training_count;
} sheet_pool;

/* `effect_rate` scales how often captures have disease and faults. */
limbus_status sheet_pool_make(const recipe *r, const dataset *data, float effect_rate, sheet_pool *pool);

/* Writes the sheet as the encoder's input, pushed about smoothly by up to `amount` pixels. Real tissue is no rubber
 * sheet, and an encoder that never saw this would rely on detail too fine to survive a change of pupil. */
void deform_sheet(const stored_sheet *source, float amount, rng *random, float *input);
