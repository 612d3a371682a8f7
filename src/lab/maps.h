/* Training the locator and the segmenter: augmented pictures, and the maps that they should give. */
#pragma once

#include "lab/dataset.h"
#include "lab/objective.h"

/* The network's output says which of the two it is: one map or MAP_COUNT. Borrows the dataset. */
objective map_objective(const dataset *data, nn_shape output);

/* Steps that the eye finder's samples share. */

/* Scenery from the dataset, or else clutter, on a placed canvas. */
void paint_background(const dataset *data, canvas *c, rng *random);
/* A whole sample with no eye: from `scene`, or made up if that is NULL. */
void paint_eyeless(const example *scene, canvas *c, affine pose, rng *random);
/* The part of the canvas that its photograph covers. */
pixel_box frame_bounds(const canvas *c);
/* Rounds the picture to 8 bits and standardises it, as the library would an image that fills `box`. */
void develop_input(const canvas *c, pixel_box box, float *input);
