/* Reading an image at many points at once, in loops that vectorise. */
#pragma once

#include "image/resample.h"
#include "synth/canvas.h"

enum { POINT_RUN = 64 };

typedef struct {
    float x[POINT_RUN], y[POINT_RUN];
    int count;
} point_run;

/* Where `to_image` takes the eye coordinates of up to POINT_RUN of the canvas's pixels, from `first` on. */
void points_of_pixels(const canvas *c, int first, affine to_image, point_run *points);
/* The image's mean, 0 to 1, over a square of `side` pixels about each point. Beyond an edge, the edge repeats. */
void sample_points(const limbus_image *image, const point_run *points, float side, float *means);
