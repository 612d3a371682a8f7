/* Training a whole-view network on parts of its samples. A step then costs less, and sees more different pictures. */
#pragma once

#include "lab/objective.h"

typedef struct {
    objective whole;
    nn_shape input, output; /* of a whole sample */
} cropper;

/* For an objective whose labels are maps of the input's size. `part` gets the same network on an input of `side` x
 * `side`, with a copy of its weights. The goal borrows `memory`. */
limbus_status crop_objective(objective whole, const nn_graph *graph, int side, cropper *memory, nn_graph *part,
                             objective *goal);
