/* Circles, ellipses and smooth contours through points. */
#pragma once

#include <stdbool.h>

#include "base/maths.h"
#include "limbus/limbus.h"

enum { BOUNDARY_POINTS = LIMBUS_BOUNDARY_POINTS, PUPIL_HARMONICS = 8 };

/* (x, y) -> (xx * x + xy * y + dx, yx * x + yy * y + dy) */
typedef struct {
    float xx, xy, yx, yy, dx, dy;
} affine;

static inline limbus_point affine_apply(affine a, float x, float y) {
    return (limbus_point){a.xx * x + a.xy * y + a.dx, a.yx * x + a.yy * y + a.dy};
}

affine affine_inverse(affine a);
/* `first`, then `second`. */
affine affine_then(affine first, affine second);

/* The sine of each boundary point's angle, for a turn and a quarter. */
extern const float BOUNDARY_SINES[BOUNDARY_POINTS * 5 / 4];

/* The unit vector towards boundary point `index`, modulo their number. */
static inline limbus_point boundary_direction(int index) {
    const float *sine = BOUNDARY_SINES + (index & (BOUNDARY_POINTS - 1));
    return (limbus_point){sine[BOUNDARY_POINTS / 4], sine[0]};
}

/* Interpolates a table of BOUNDARY_POINTS values round a circle. */
static inline float around(const float *table, float turns) {
    const float position = turns * BOUNDARY_POINTS;
    const int index = floor_int(position);
    return mix(table[index & (BOUNDARY_POINTS - 1)], table[(index + 1) & (BOUNDARY_POINTS - 1)],
               position - (float)index);
}

/* Each fits up to BOUNDARY_POINTS points by least squares, and fails if they are too few or lie on a line.
 * Where points are missing, a shape stays close to its circle. */
bool fit_circle(const limbus_point *points, int count, limbus_circle *circle);
bool fit_ellipse(const limbus_point *points, int count, limbus_boundary *boundary);
bool fit_contour(const limbus_point *points, int count, limbus_boundary *boundary);

/* The stretch, without rotation, that takes the unit circle to a boundary that is an ellipse. */
affine ellipse_of(const limbus_boundary *boundary);

/* How far a boundary is from `centre`, which is inside it, in each boundary_direction. */
void radii_about(const limbus_point points[BOUNDARY_POINTS], limbus_point centre, float radii[BOUNDARY_POINTS]);
