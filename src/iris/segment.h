/* From a guess at the iris to its boundaries and masks. */
#pragma once

#include <stdbool.h>

#include "image/image.h"
#include "iris/networks.h"

#define LEAST_SEGMENTED_RADIUS 14.0f /* pixels */

/* Returns whether there is an iris at or near `guess`. */
bool segment_near(limbus_workspace *workspace, const limbus_image *image, limbus_circle guess,
                  limbus_segmentation *segmentation);

/* Whether a segmentation's numbers are in range. Callers own the struct, so it may hold anything. */
limbus_status segmentation_check(const limbus_segmentation *segmentation);

/* One of a segmentation's two maps at a point of the image: above 0 where the map is more likely true than not. */
HOST_DEVICE static inline float map_at(const limbus_segmentation *s, const int8_t *map, float x, float y) {
    const float inverse = 1 / s->maps.scale;
    const neighbours n =
        neighbours_of((x - s->maps.left) * inverse, (y - s->maps.top) * inverse, SEGMENTER_SIDE, SEGMENTER_SIDE);
    const int8_t *above = map + n.y0 * SEGMENTER_SIDE, *below = map + n.y1 * SEGMENTER_SIDE;
    return mix(mix(above[n.x0], above[n.x1], n.across), mix(below[n.x0], below[n.x1], n.across), n.down);
}

/* The same at up to MOST_SAMPLES points, whose coordinates it overwrites. */
void map_at_points(const limbus_segmentation *s, const int8_t *map, float *x, float *y, int count, float *values);
