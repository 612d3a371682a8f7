/* From a manifest's row to labelled pictures in memory. */
#pragma once

#include "manifest/manifest.h"
#include "synth/photo.h"

enum { FACE_LEVELS = 5, EXAMPLES_PER_FACE = 3 };

typedef struct {
    limbus_image levels[FACE_LEVELS]; /* each half the size of the one before */
    limbus_point right, left;         /* pupil centres, in the first */
} face_photo;

typedef struct {
    face_photo face;      /* for the eye finder, in place of the photo */
    eye_photo photo;      /* of an eyeless example, only the image */
    unsigned labelled;    /* bit MAP_... is set for each map that its labels are true for; 0 if it shows no eye */
    uint64_t person, eye; /* equal for images of one */
    bool is_left, held_out;
    int order; /* in the manifest */
} example;

/* Numbers that are equal for rows of one subject, and of one subject and eye. */
uint64_t row_person(const manifest *m, int row);
uint64_t row_eye(const manifest *m, int row);
bool row_is_left(const manifest *m, int row);
bool row_has_circles(const manifest *m, int row);

/* Each of these fills zeroed examples, which are to be released even after a failure. */

/* From circles, a mask or both. With neither, `segmenter`, if not NULL, labels the image. The example is left
 * unlabelled where all that gives no iris. */
limbus_status example_read_eye(const manifest *m, int row, limbus_workspace *segmenter, example *e);
limbus_status example_read_scene(const manifest *m, int row, example *e);
limbus_status example_read_whole_face(const manifest *m, int row, example *e);
/* Two eyes, and the face below them as a scene with no eye but with nostrils and a mouth. */
limbus_status examples_split_face(const manifest *m, int row, example examples[EXAMPLES_PER_FACE]);

/* Whether a labelled eye has a mask of its own, and not just circles. */
bool example_has_mask(const example *e);
void example_free(example *e);
