/* A recipe's training data, in memory. Only rows of the `train` split are ever read. */
#pragma once

#include "lab/recipe.h"
#include "manifest/manifest.h"
#include "synth/photo.h"

enum { FACE_LEVELS = 5 };

typedef struct {
    limbus_image levels[FACE_LEVELS]; /* each half the size of the one before */
    limbus_point right, left;         /* pupil centres, in the first */
} face_photo;

typedef struct {
    face_photo face;   /* for the eye finder, in place of the photo */
    eye_photo photo;   /* of an eyeless example, only the image */
    unsigned labelled; /* bit MAP_... is set for each map that its labels are true for; 0 if it shows no eye */
    uint64_t eye;      /* equal for images of one eye */
    bool is_left, held_out;
    int order; /* in the manifest */
} example;

typedef struct {
    source_kind kind;
    float share;       /* of all samples */
    example *examples; /* those to train on come first; each part is ordered by eye */
    int count, training_count;
} data_source;

typedef struct {
    data_source sources[MAX_SOURCES];
    int count;
    float disease; /* as the recipe's */
} dataset;

/* Manifests are found relative to `folder`. */
limbus_status dataset_load(const recipe *r, const char *folder, dataset *data);
void dataset_free(dataset *data);

/* Picks a source by its share, and one of its examples; that is NULL for a source without files.
 * `held_out` asks for validation examples, where the source has any. */
const data_source *dataset_pick(const dataset *data, bool held_out, rng *random, const example **picked);

/* Whether a row has the circles that example_read_eye needs. Rows without them are passed over. */
bool row_has_circles(const manifest *m, int row);
/* A number that is equal for rows of one subject and eye. */
uint64_t row_eye(const manifest *m, int row);
/* Release the photo even after a failure. */
limbus_status example_read_eye(const manifest *m, int row, example *e);
