/* The classic iris code (BSIF): the sign of each ICA filter at every pixel of the plain rubber sheet, compared by
 * masked Hamming distance. It is twelve times the size of a template, and is for research: no gallery holds it. */
#pragma once

#include "iris/networks.h"
#include "nn/plan.h"

/* For 1 false match in a million with the built-in filters; docs/papers.md derives it. */
#define CLASSIC_THRESHOLD 0.29f

/* Each word is a column of the sheet, with row r in bit r. */
typedef struct {
    uint64_t planes[CODE_PLANES][SHEET_COLUMNS];
    uint64_t mask[SHEET_COLUMNS]; /* 1 is usable */
    int plane_count;
    limbus_side side;
    limbus_status flaw; /* LIMBUS_OK, or why the code must not decide a comparison */
} classic_code;

/* If the encoder is one convolution, plans it for every pixel; else leaves `plan` alone. */
limbus_status classic_plan_filters(const nn_graph *encoder, instruction_set isa, nn_plan *plan);
/* Fails unless the engine's encoder is such a bank of filters. */
limbus_status classic_check_engine(const limbus_engine *engine);

limbus_status classic_encode(limbus_workspace *workspace, const limbus_image *image,
                             const limbus_segmentation *segmentation, classic_code *code);

/* The distance is the least share of differing bits over the shifts. The codes must come from one engine. */
limbus_comparison classic_compare(const classic_code *a, const classic_code *b, float threshold);
