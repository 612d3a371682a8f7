#include "gallery/search/sketch.h"

#include <string.h>

#include "base/maths.h"
#include "iris/match.h"

enum {
    FIRST_COLUMN = CODE_COLUMNS * 3 / 4 + (CODE_COLUMNS - SKETCH_COLUMNS) / 2, /* of the code, in the sketch */
    BAND_ROWS = 3,
    PATCH_BITS = PATCH_COLUMNS * SKETCH_PLANES,
    CODE_WORDS = CODE_PLANES * CODE_COLUMNS,
    BAND_LANES = CODE_COLUMNS / PATCH_COLUMNS, /* patches right round the code */
};

_Static_assert((int)SKETCH_PLANES == CODE_PLANES && (int)SIEVE_MAX_SHIFT == MAX_SHIFT,
               "the sieve sees every plane, at every shift");
_Static_assert((int)PATCHES <= MAX_PICKS, "a list holds the cover");
_Static_assert(ZERO_SCORE > ARCS * (2 * MAX_PICKS + ARC_BEND), "no score overflows");

/* In deviations, a mate at the limit z scores at least this much nearly always. docs/search.md has the measurements. */
static const float SCORE_PER_DEVIATION = 0.85f, SCORE_OFFSET = -0.1f;
/* The built-in encoders' rows correlate at 0.45, so a sketch holds most of what a code knows. Where they correlate less
 * than this, it holds less, down to that share for white bits. */
static const float FULL_CORRELATION = 0.3f, WHITE_SHARE = 0.35f;
static const float LEAST_COVER = 16; /* patches; with fewer in common, a comparison is undecided */

static inline int word_of_sketch_column(int column) {
    return word_of_column((column + FIRST_COLUMN) % CODE_COLUMNS);
}

static inline int column_of_patch(int patch) {
    return SIEVE_MAX_SHIFT + patch * PATCH_COLUMNS;
}

static inline int sketch_bit(int column, int band, int plane) {
    return column * COLUMN_BITS + band * SKETCH_PLANES + plane;
}

/* Bit BAND_ROWS * b of the result is what most rows of band b say. Pooling rows makes up for the matcher's lifts. */
static inline uint16_t pool_rows(uint16_t rows) {
    return (rows & rows >> 1) | ((rows | rows >> 1) & rows >> 2);
}

/* Likewise: whether half of the patch's columns are usable. */
static inline uint16_t cover_of(const iris_code *code, int patch) {
    const uint16_t *mask = &code->mask[word_of_sketch_column(column_of_patch(patch))];
    uint16_t once = 0, twice = 0;
    for (int i = 0; i < PATCH_COLUMNS; i++) {
        const uint16_t usable = pool_rows(mask[i * SECTORS]);
        twice |= once & usable;
        once |= usable;
    }
    return twice;
}

VECTORISED void write_sketches(const iris_code *const codes[SKETCH_GROUP], uint8_t *first_word, int row_bytes) {
    enum { HALF = SKETCH_GROUP / 2, WORDS = CODE_WORDS + BAND_LANES };
    uint16_t halves[2][SKETCH_BANDS][WORDS] = {0}; /* bit e is eye e's */
    for (int eye = 0; eye < SKETCH_GROUP; eye++) {
        if (!codes[eye])
            continue;
        uint16_t pooled[WORDS] = {0};
        for (int plane = 0; plane < CODE_PLANES; plane++)
            for (int i = 0; i < CODE_COLUMNS; i++)
                pooled[plane * CODE_COLUMNS + i] = pool_rows(codes[eye]->planes[plane][i] & codes[eye]->mask[i]);
#pragma GCC unroll 32
        for (int patch = 0; patch < BAND_PATCHES; patch++)
            pooled[CODE_WORDS + patch] = cover_of(codes[eye], patch);
        const uint16_t own = (uint16_t)(1 << eye % HALF);
        for (int band = 0; band < SKETCH_BANDS; band++) {
            const uint16_t of_band = (uint16_t)(1 << BAND_ROWS * band);
            for (int i = 0; i < WORDS; i++)
                halves[eye / HALF][band][i] |= pooled[i] & of_band ? own : 0;
        }
    }
    for (int column = 0; column < SKETCH_COLUMNS; column++)
        for (int band = 0; band < SKETCH_BANDS; band++)
            for (int plane = 0; plane < SKETCH_PLANES; plane++) {
                const int i = plane * CODE_COLUMNS + word_of_sketch_column(column);
                const uint32_t word = halves[0][band][i] | (uint32_t)halves[1][band][i] << HALF;
                memcpy(first_word + sketch_bit(column, band, plane) * row_bytes, &word, sizeof word);
            }
    for (int patch = 0; patch < PATCHES; patch++) {
        const int band = patch % SKETCH_BANDS, i = CODE_WORDS + patch / SKETCH_BANDS;
        const uint32_t word = halves[0][band][i] | (uint32_t)halves[1][band][i] << HALF;
        memcpy(first_word + (FIRST_COVER_BIT + patch) * row_bytes, &word, sizeof word);
    }
}

/* A belief is how surely a pick is set (above 0) or clear in a mate's sketch, by the probe's own bits around it. Its
 * lowest digits say which bit of the patch the pick is. These are a band's surest, the surer first. */
typedef struct {
    int16_t set[PATCH_PICKS][BAND_LANES], clear[PATCH_PICKS][BAND_LANES];
} band_beliefs;

/* Lanes are in the order of the code's words. */
static inline int lane_of_patch(int patch) {
    const int word = word_of_sketch_column(column_of_patch(patch));
    return word / (PATCH_COLUMNS * SECTORS) * SECTORS + word % SECTORS;
}

static ALWAYS_INLINE void keep_surest(const int16_t *restrict beliefs, band_beliefs *restrict surest) {
#pragma omp simd
    for (int lane = 0; lane < BAND_LANES; lane++) {
        int16_t high = beliefs[lane], low = high;
#pragma GCC unroll 8
        for (int i = 0; i < PATCH_PICKS; i++) {
            const int16_t set = surest->set[i][lane], clear = surest->clear[i][lane];
            surest->set[i][lane] = high > set ? high : set;
            high = high > set ? set : high;
            surest->clear[i][lane] = low < clear ? low : clear;
            low = low < clear ? clear : low;
        }
    }
}

static ALWAYS_INLINE void believe(const iris_code *code, int plane, int band, band_beliefs *surest) {
    static const int16_t ROW_WEIGHTS[] = {1, 3, 4, 3, 1};
    int16_t sums[CODE_COLUMNS + SECTORS] = {0}; /* by word; the next column is always SECTORS on */
    for (int row = max_int(BAND_ROWS * band - 1, 0); row <= BAND_ROWS * (band + 1); row++) {
        const int16_t weight = ROW_WEIGHTS[row - BAND_ROWS * band + 1];
        const uint16_t bit = (uint16_t)(1 << row);
        for (int i = 0; i < CODE_COLUMNS; i++)
            sums[i] += (code->mask[i] & bit ? -1 : 0) & (code->planes[plane][i] & bit ? weight : -weight);
    }
    for (int sector = 0; sector < SECTORS; sector++)
        sums[CODE_COLUMNS + sector] = sums[(sector + 1) % SECTORS];
    int16_t beliefs[PATCH_COLUMNS][BAND_LANES];
    for (int column = 0; column < SECTOR_COLUMNS; column++) {
        const int16_t *own = &sums[column * SECTORS];
        const int16_t bit = (int16_t)(column % PATCH_COLUMNS * SKETCH_PLANES + plane);
        int16_t *lanes = &beliefs[column % PATCH_COLUMNS][column / PATCH_COLUMNS * SECTORS];
#pragma omp simd
        for (int sector = 0; sector < SECTORS; sector++)
            lanes[sector] = (int16_t)((own[sector] + own[sector + SECTORS]) * PATCH_BITS + bit);
    }
    beliefs[PATCH_COLUMNS - 1][lane_of_patch(BAND_PATCHES - 1)] = 0; /* at the last shift, it is off the sketch */
    for (int column = 0; column < PATCH_COLUMNS; column++)
        keep_surest(beliefs[column], surest);
}

static ALWAYS_INLINE float share_in_sketch(const iris_code *code, int planes) {
    int pairs = 1, differing = 0;
    for (int plane = 0; plane < planes; plane++)
        for (int i = 0; i < CODE_COLUMNS; i += sizeof(uint64_t) / sizeof(uint16_t)) {
            uint64_t bits, mask;
            memcpy(&bits, &code->planes[plane][i], sizeof bits);
            memcpy(&mask, &code->mask[i], sizeof mask);
            mask &= mask >> 1 & 0x7fff7fff7fff7fff; /* a row and the next, within each word */
            pairs += __builtin_popcountll(mask);
            differing += __builtin_popcountll((bits ^ bits >> 1) & mask);
        }
    const float correlation = 1 - 2 * (float)differing / (float)pairs;
    return mix(WHITE_SHARE, 1, clamp(correlation / FULL_CORRELATION, 0, 1));
}

static inline void pick(pick_list *list, int bit) {
    list->picks[list->count++] = (uint16_t)(bit * PICK_SCALE);
}

static inline int bit_of_belief(int belief, int patch, int band) {
    const int bit = belief & (PATCH_BITS - 1);
    return sketch_bit(patch * PATCH_COLUMNS + bit / SKETCH_PLANES, band, bit % SKETCH_PLANES);
}

static void fill_group(pick_list *list, int bit) {
    while (list->count % PICK_GROUP)
        pick(list, bit);
}

VECTORISED void make_query(const iris_code *code, int planes, float limit, sieve_query *query) {
    band_beliefs surest[SKETCH_BANDS] = {0};
    for (int band = 0; band < SKETCH_BANDS; band++)
        for (int plane = 0; plane < planes; plane++)
            believe(code, plane, band, &surest[band]);
    *query = (sieve_query){0};
    int bits = 0;
    for (int patch = 0; patch < BAND_PATCHES; patch++) {
        const int arc = patch * ARCS / BAND_PATCHES, cover = cover_of(code, patch), lane = lane_of_patch(patch);
        for (int band = 0; band < SKETCH_BANDS; band++) {
            if (!(cover >> BAND_ROWS * band & 1))
                continue;
            pick(&query->cover, FIRST_COVER_BIT + patch * SKETCH_BANDS + band);
            for (int i = 0; i < PATCH_PICKS; i++, bits += 4) {
                const int lowest = surest[band].clear[i][lane], highest = surest[band].set[i][lane];
                if (lowest >= 0 || highest < PATCH_BITS)
                    break;
                pick(&query->clear[arc], bit_of_belief(lowest, patch, band));
                pick(&query->set[arc], bit_of_belief(highest, patch, band));
            }
        }
    }
    /* By chance, the score over n bits has a deviation of about sqrt(n) / 2. */
    const float deviations =
        share_in_sketch(code, planes) * (SCORE_PER_DEVIATION * (0.5f - limit) / DISTANCE_PER_DEVIATION + SCORE_OFFSET);
    const float bits_per_patch = (float)bits / (float)max_int(query->cover.count, 1);
    for (int step = 0; step < COUNT(query->least_score); step++) {
        const float patches = max_float((float)(step * COVER_STEP) + 0.25f * COVER_STEP, LEAST_COVER);
        query->least_score[step] = (int16_t)max_float(deviations * sqrtf(bits_per_patch * patches) / 2, 1);
    }
    fill_group(&query->cover, ZERO_BIT);
    for (int arc = 0; arc < ARCS; arc++) { /* the same bit in both lists cancels */
        fill_group(&query->set[arc], 0);
        fill_group(&query->clear[arc], 0);
    }
}
