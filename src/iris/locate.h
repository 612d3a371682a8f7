/* Where irises may be: a guess for the segmenter to confirm. */
#pragma once

#include "image/resample.h"
#include "iris/blobs.h"

/* The views that a search looks at: first the whole image, then overlapping tiles at finer and finer scales. */
typedef struct {
    int width, height; /* of the image */
    float scale;
    int tile;
} search;

search search_start(const limbus_image *image);
bool search_next(search *s, window *view);

/* Returns how many candidates there are in the view. They are in the image's pixels, the likeliest first. */
int locate(limbus_workspace *workspace, const limbus_image *image, window view, blob candidates[MAX_BLOBS]);
