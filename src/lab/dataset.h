/* A recipe's training data, in memory. Only rows of the `train` split are ever read. */
#pragma once

#include "lab/examples.h"
#include "lab/recipe.h"

typedef struct {
    source_kind kind;
    float share;       /* of all samples */
    example *examples; /* those to train on come first; each part is ordered by eye */
    int count, training_count;
    int passed_over; /* rows of eyes whose labels give no iris */
    char first_passed_over[256];
} data_source;

typedef struct {
    data_source sources[MAX_SOURCES];
    int count;
    float disease; /* as the recipe's */
} dataset;

/* Manifests are found relative to `folder`, which may be NULL. */
limbus_status dataset_load(const recipe *r, const char *folder, dataset *data);
void dataset_free(dataset *data);
/* Changes when examples or their labels do. */
uint64_t dataset_fingerprint(const dataset *data);

/* Picks a source by its share, and one of its examples; that is NULL for a source without files.
 * `held_out` asks for validation examples, if any source has them. */
const data_source *dataset_pick(const dataset *data, bool held_out, rng *random, const example **picked);
