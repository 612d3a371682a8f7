/* The first stage of a search: a probe's query, run against the sketches of a whole strip of eyes at once.
 * The GPU compiles this header too, so it includes nothing of ours. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* An eye's sketch is a bit for each column, band of three rows and plane, and then its cover: a bit for each patch,
 * set where that is usable. The columns leave a gap at the top of the iris, which the lid mostly hides, and a query
 * leaves a wider one, so no shift wraps round. */
enum {
    SKETCH_COLUMNS = 120,
    SKETCH_BANDS = 5,
    SKETCH_PLANES = 8,
    SIEVE_MAX_SHIFT = 8,
    SIEVE_SHIFTS = 2 * SIEVE_MAX_SHIFT + 1,
    COLUMN_BITS = SKETCH_BANDS * SKETCH_PLANES,
    PATCH_COLUMNS = 4, /* a patch is this much of one band */
    BAND_PATCHES = (SKETCH_COLUMNS - 2 * SIEVE_MAX_SHIFT) / PATCH_COLUMNS,
    PATCHES = BAND_PATCHES * SKETCH_BANDS,
    FIRST_COVER_BIT = SKETCH_COLUMNS * COLUMN_BITS,
    ZERO_BIT = FIRST_COVER_BIT + PATCHES, /* never set */
    SKETCH_BITS = (ZERO_BIT + 8) / 8 * 8,
};

/* Sketches are stored by bit: row b of a strip holds bit b of each of its eyes. A row is as wide as a vector. */

enum {
    ARCS = 4,        /* of the iris; each may shift one column from the one before */
    ARC_BEND = 6,    /* what that costs, in bits */
    PATCH_PICKS = 4, /* of each patch, for each of a query's two lists */
    PICK_GROUP = 16,
    ARC_PATCHES = (BAND_PATCHES + ARCS - 1) / ARCS * SKETCH_BANDS, /* at most */
    MAX_PICKS = (ARC_PATCHES * PATCH_PICKS + PICK_GROUP - 1) / PICK_GROUP * PICK_GROUP,
    PICK_SCALE = 8, /* picks are bit numbers times this, which makes each row's address one instruction */
    COVER_STEP = 8, /* patches */
    SCORE_DIGITS = 12,
    ZERO_SCORE = 1 << (SCORE_DIGITS - 1),
};

typedef struct {
    union {
        uint16_t picks[MAX_PICKS];
        uint32_t pairs[MAX_PICKS / 2]; /* the sieve is short of loads, and not of arithmetic */
    };
    int32_t count; /* a multiple of PICK_GROUP */
} pick_list;

/* A pick stands for a bit and the same bit of the next column, so each count serves two shifts. An eye's score is how
 * many of `set` it has, less how many of `clear`, over the best chain of shifts. Each patch gives both lists equally
 * many, so a patch that the eye hides adds nothing. */
typedef struct {
    pick_list set[ARCS], clear[ARCS];              /* at the least shift */
    pick_list cover;                               /* the probe's usable patches */
    int16_t least_score[PATCHES / COVER_STEP + 1]; /* to pass, by the eye's count of `cover` / COVER_STEP; rising */
} sieve_query;

/* Sets a row of `passed` to which of the strip's eyes pass. `upcoming` is the strip to fetch meanwhile, or NULL. */
typedef void sieve_kernel(const sieve_query *query, const uint8_t *strip, const uint8_t *upcoming, uint64_t *passed);
