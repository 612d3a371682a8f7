/* From the distances of samples to the distances of people. */
#pragma once

#include "limbus/gallery.h"

/* For a person's distance, in a gallery of this many. */
float search_threshold(const limbus_gallery *g, int64_t people);

/* With the mirror held, or in a transaction. Returns false if the person is not there, or nothing can be decided. */
bool score_in_mirror(limbus_gallery *g, const limbus_sample *probe, int64_t id, float threshold,
                     limbus_candidate *candidate);
