/* Training the locator and the segmenter: augmented pictures, and the maps that they should give. */
#pragma once

#include "lab/dataset.h"
#include "lab/objective.h"

/* The network's output says which of the two it is: one map or MAP_COUNT. Borrows the dataset. */
objective map_objective(const dataset *data, nn_shape output);

/* Steps that the other networks' samples share. */

/* An iris of `radius` pixels at (x, y), mirrored or not, and usually only a little turned and stretched. */
affine stretched_pose(float x, float y, float radius, rng *random);
/* Scenery from the dataset, or else clutter, on a placed canvas. */
void paint_background(const dataset *data, canvas *c, rng *random);
/* A whole sample with no eye: from `scene`, or made up if that is NULL. */
void paint_eyeless(const example *scene, canvas *c, affine pose, rng *random);
/* What a picture with this ratio of width to height fills, once letterboxed. */
pixel_box letterbox(const canvas *c, float aspect);
/* The part of the canvas that its photograph covers. */
pixel_box frame_bounds(const canvas *c);
/* Decides what lies beyond the picture's frame: nothing, as at an image's edge, or padding, or a background.
 * Returns the part that counts as image. `held` is working memory of the canvas's size. */
pixel_box surround(const dataset *data, canvas *c, float *held, rng *random);
/* Clears the frame and the iris outside `box`. */
void keep_inside(canvas *c, pixel_box box);
/* A sample's labels for one map, or for the two classes of background and `plane`. */
void write_foreground(const canvas *c, const float *plane, int maps, float weight, float *labels);
/* Rounds the picture to 8 bits and standardises it, as the library would an image that fills `box`. `channels` is 1
 * or 3. */
void develop_input(const canvas *c, pixel_box box, int channels, float *input);

static inline pixel_box box_within(pixel_box a, pixel_box b) {
    return (pixel_box){max_int(a.x0, b.x0), max_int(a.y0, b.y0), min_int(a.x1, b.x1), min_int(a.y1, b.y1)};
}
