/* From the distances of samples to the distances of people. */
#pragma once

#include "gallery/search/index.h"
#include "limbus/gallery.h"

/* For a person's distance, in a gallery of this many. */
float search_threshold(const limbus_gallery *g, int64_t people);

/* Templates of one person. */
typedef struct {
    const limbus_template *codes;
    int count;
    uint32_t second_eye; /* bit n: template n is of the other eye */
} probe_eyes;

/* With the mirror held, or in a transaction. Both return false if the person is not there, or nothing can be decided.
 */
bool score_in_mirror(limbus_gallery *g, const limbus_sample *probe, int64_t id, float threshold,
                     limbus_candidate *candidate);
bool distance_in_mirror(limbus_gallery *g, probe_eyes probe, int64_t id, float *distance);

/* Turns the ids of samples into those of people, and leaves the nearest hit of each probe and person. */
void merge_hits(search_hits *found);

limbus_candidate candidate_at(int64_t id, const char *name, float distance, float threshold);
/* Keeps the nearest in order, and of equals the lower id first. */
void add_candidate(limbus_identification *result, const limbus_candidate *c);
/* If the log cannot take them, all the results become undecided. */
limbus_status log_matches(limbus_gallery *g, limbus_identification *results, int count);
