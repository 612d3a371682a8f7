/* Training a whole-view segmenter: augmented close-ups, and the visible iris or the four classes of each. */
#pragma once

#include "lab/dataset.h"
#include "lab/objective.h"

/* For an output of 1, 2 or CLASS_COUNT maps, as iris/networks.h defines them. Borrows the dataset. Refuses a source
 * of eyes that has no masks. */
limbus_status view_objective(const dataset *data, nn_shape output, objective *goal);
