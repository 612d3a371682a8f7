/* Connected regions of a map of logits, and their outlines. */
#pragma once

#include "image/image.h"
#include "iris/boundary.h"
#include "iris/networks.h"

enum { MAX_BLOBS = 3, MAX_BLOB_MAP = FINDER_WIDTH * FINDER_HEIGHT };

/* Working memory. */
typedef struct {
    uint8_t unvisited[MAX_BLOB_MAP];
    uint16_t queue[MAX_BLOB_MAP];
} blob_finder;

typedef struct {
    limbus_circle circle; /* of its centroid and area, each pixel counting by its probability */
    float peak;           /* its highest logit */
} blob;

/* Returns how many blobs have at least `least_radius`, up to MAX_BLOBS. The highest peak comes first. */
int find_blobs(blob_finder *memory, plane map, float least_radius, blob blobs[MAX_BLOBS]);

/* Finds where rays from `inside` leave the region in which a map of logits is above 0, to a fraction of a pixel.
 * Rays that leave the map first give no point. Returns the number of points. */
int trace_outline(plane map, limbus_point inside, limbus_point points[BOUNDARY_POINTS]);

/* Roughly the sigmoid. */
static inline float probability_of(float logit) {
    return clamp(0.5f + logit * (1.0f / 6), 0, 1);
}
