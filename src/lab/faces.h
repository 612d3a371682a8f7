/* Training the eye finder: a few real faces widened into many, and a disc on each eye. */
#pragma once

#include "lab/dataset.h"
#include "lab/objective.h"

/* Borrows the dataset. */
objective finder_objective(const dataset *data, nn_shape output);
