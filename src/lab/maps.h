/* Training the locator and the segmenter: augmented pictures, and the maps that they should give. */
#pragma once

#include "lab/dataset.h"
#include "lab/objective.h"

/* The network's output says which of the two it is: one map or MAP_COUNT. Borrows the dataset. */
objective map_objective(const dataset *data, nn_shape output);
