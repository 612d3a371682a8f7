/* The pupil's and the iris's circles, from a mask of the visible iris alone. */
#pragma once

#include "iris/regions.h"

typedef enum {
    CIRCLES_DEFAULT,
    CIRCLES_MASS,  /* centres of mass */
    CIRCLES_LMS,   /* least squares on the mask's edges */
    CIRCLES_HOUGH, /* the circles that most of the edge points vote for */
    CIRCLES_MIXED, /* least squares if the iris surrounds the pupil, else Hough */
    CIRCLE_FINDERS
} circle_finder;

/* A NULL name is CIRCLES_DEFAULT, for which find_circles takes CIRCLES_MIXED. */
limbus_status circle_finder_named(const char *name, circle_finder *finder);

/* Sets both boundaries of `s` to circles, from its map of the iris between the lids. `pupil` is a map of the visible
 * pupil on the same grid, or NULL. Returns whether the circles could be an eye's. */
bool find_circles(circle_finder finder, region_finder *memory, const limbus_image *image, const int8_t *pupil,
                  limbus_segmentation *s);
