/* Where irises may be: a guess for the segmenter to confirm. */
#pragma once

#include "image/image.h"
#include "image/resample.h"
#include "iris/boundary.h"
#include "iris/networks.h"

enum { MAX_CANDIDATES = 3 };

typedef struct {
    uint8_t unvisited[LOCATOR_WIDTH * LOCATOR_HEIGHT];
    uint16_t queue[LOCATOR_WIDTH * LOCATOR_HEIGHT];
} blob_finder;

/* The views that a search looks at: first the whole image, then overlapping tiles at finer and finer scales. */
typedef struct {
    int width, height; /* of the image */
    float scale;
    int tile;
} search;

search search_start(const limbus_image *image);
bool search_next(search *s, window *view);

/* Returns how many candidates there are in the view. They are in the image's pixels, the likeliest first. */
int locate(limbus_workspace *workspace, const limbus_image *image, window view, limbus_circle *candidates);

/* Finds where rays from `inside` leave the region in which a map of logits is above 0, to a fraction of a
 * pixel. Rays that leave the map first give no point. Returns the number of points. */
int trace_outline(plane map, limbus_point inside, limbus_point points[BOUNDARY_POINTS]);
