/* Eyelids, lashes and the skin around them, in eye coordinates. */
#pragma once

#include "synth/canvas.h"

typedef struct {
    float centre, half_width;     /* along u, between the corners; the nose is towards -u */
    float level, slope;           /* of the line between the corners */
    float upper, lower;           /* how far each lid's margin arches from that line; shut when they sum to 0 */
    float upper_skew, lower_skew; /* moves the top of an arch sideways */
    float roundness;
    float softness; /* the width over which a margin blends into the eyeball */

    uint32_t seed;
    float skin, mottle, wrinkles, gloss;
    float crease, crease_depth; /* the fold above the upper lid */
    float rim, rim_grey;        /* the lower lid's wet margin */
    float lash_line;            /* the darkness of the upper margin */
    float lash_length, lash_thickness, lash_grey, lash_droop;
    int lash_count;
    float brow, brow_density;
} eyelids;

/* The lids of some person, wide open or not. */
eyelids eyelids_draw(rng *random);

/* The v of each margin at u. */
float upper_margin(const eyelids *lids, float u);
float lower_margin(const eyelids *lids, float u);

/* Covers the painted eyeball with skin, shades it, and takes the covered part out of the labels.
 * The skin fades out by `reach` radii above the upper margin, so that it can be painted over a photograph. */
void paint_upper_lid(canvas *c, const eyelids *lids, float reach);
/* Both lids, and all the skin around them. */
void paint_lids(canvas *c, const eyelids *lids);

void paint_upper_lashes(canvas *c, const eyelids *lids, rng *random);
void paint_lower_lashes(canvas *c, const eyelids *lids, rng *random);
void paint_brow(canvas *c, const eyelids *lids, rng *random);
