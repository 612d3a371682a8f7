#include "iris/match.h"

#include <limits.h>
#include <stdlib.h>

#include "base/status.h"
#include "iris/engine.h"

/* A state is a shift and a lift. States lie in one array with a dead one after each shift's lifts, and a dead row at
 * each end, so that the four neighbours of any state are at fixed offsets. */
enum { ROW = LIFTS + 1, FIRST = ROW, STATES = 128, DEAD = -15000 };
_Static_assert(FIRST + SHIFTS * ROW <= STATES, "all states fit");
_Static_assert(DEAD < -CODE_PLANES * CODE_COLUMNS * (CODE_ROWS - MAX_LIFT),
               "even opposite codes have a live best state");

enum {
    TOP_SECTOR = SECTORS * 3 / 4, /* the chain is cut here, under the upper lid */
    PEAK_WIDTH = 2,               /* shifts this near the best may hold true agreement */
    BEND_COST = 80,               /* bits */
};

static const float LEAST_OVERLAP = 0.15f;
static const float LEAST_VARIANCE = 3;  /* a sharp image's; a lower estimate is luck, and would inflate the score */
static const float BENDING_GAIN = 0.7f; /* what choosing among states wins by chance, in a sector's deviations */

static inline int state_of(int shift, int lift) {
    return FIRST + shift * ROW + lift;
}

static inline int16_t larger(int16_t a, int16_t b) {
    return a > b ? a : b;
}

/* Viterbi along the sectors. Tissue is continuous: from one sector to the next the state may move by one step, at
 * a cost. totals[i][state] is the best sum for the first i + 1 sectors of the chain that ends in that state. */
static ALWAYS_INLINE void chain_sectors(int16_t agreements[SECTORS][STATES], int16_t totals[SECTORS][STATES + ROW]) {
    for (int link = 0; link < SECTORS; link++) {
        const int16_t *restrict own = agreements[(TOP_SECTOR + link) % SECTORS];
        const int16_t *restrict before = totals[max_int(link - 1, 0)];
        int16_t *restrict total = totals[link];
        for (int s = 0; s < STATES + ROW; s++)
            total[s] = link == 0 && s < STATES ? own[s] : DEAD;
        for (int s = FIRST; link > 0 && s < STATES; s++) {
            const int16_t moved =
                larger(larger(before[s - 1], before[s + 1]), larger(before[s - ROW], before[s + ROW]));
            total[s] = larger((int16_t)(own[s] + larger(before[s], (int16_t)(moved - BEND_COST))), DEAD);
        }
    }
}

static inline int best_before(const int16_t *totals, int state) {
    const int moves[] = {-1, 1, -ROW, ROW};
    int best = state, best_total = totals[state];
    for (int i = 0; i < COUNT(moves); i++)
        if (totals[state + moves[i]] - BEND_COST > best_total) {
            best = state + moves[i];
            best_total = totals[best] - BEND_COST;
        }
    return best;
}

/* Bits of a code are correlated, the more so in a blurred or dim image, and a camera leaves the same marks on every
 * iris. Both widen chance agreement. The pair's own agreement at the wrong shifts measures by how much. */
static ALWAYS_INLINE float chance_variance(const tally *counts, int planes, const int shifts[SECTORS]) {
    int squares[SECTORS] = {0}, cells[SECTORS] = {0};
    for (int shift = 0; shift < SHIFTS; shift++)
        for (int lift = 0; lift < LIFTS; lift++)
#pragma omp simd
            for (int s = 0; s < SECTORS; s++) {
                const int off_peak = -(abs(shift - shifts[s]) > PEAK_WIDTH), usable = counts->cells[shift][lift][s];
                const int agreement = planes * usable - 2 * counts->differing[shift][lift][s];
                squares[s] += off_peak & agreement * agreement;
                cells[s] += off_peak & usable;
            }
    float all_squares = 0, bits = 1;
    for (int s = 0; s < SECTORS; s++) {
        all_squares += (float)squares[s];
        bits += (float)(planes * cells[s]);
    }
    return max_float(all_squares / bits, LEAST_VARIANCE);
}

VECTORISED alignment align_codes(const tally *counts, int planes) {
    int16_t agreements[SECTORS][STATES], totals[SECTORS][STATES + ROW];
    for (int sector = 0; sector < SECTORS; sector++)
        for (int s = 0; s < STATES; s++)
            agreements[sector][s] = DEAD;
    for (int shift = 0; shift < SHIFTS; shift++)
        for (int lift = 0; lift < LIFTS; lift++)
            for (int sector = 0; sector < SECTORS; sector++)
                agreements[sector][state_of(shift, lift)] =
                    (int16_t)(planes * counts->cells[shift][lift][sector] - 2 * counts->differing[shift][lift][sector]);
    chain_sectors(agreements, totals);

    int best = INT_MIN; /* the total, with the state in its low bits */
    for (int s = 0; s < STATES; s++)
        best = max_int(best, totals[SECTORS - 1][s] * STATES + s);
    int state = best & (STATES - 1), shifts[SECTORS];
    alignment result = {.agreement = totals[SECTORS - 1][state]};
    for (int link = SECTORS - 1; link >= 0; link--) {
        const int sector = (TOP_SECTOR + link) % SECTORS, shift = shifts[sector] = (state - FIRST) / ROW;
        const float bits = (float)(planes * counts->cells[shift][state % ROW][sector]);
        result.bits += bits;
        result.chance_spread += sqrtf(bits);
        result.shift += bits * (float)(shift - MAX_SHIFT);
        state = link > 0 ? best_before(totals[link - 1], state) : state;
    }
    result.shift /= max_float(result.bits, 1);
    result.chance_variance = chance_variance(counts, planes, shifts);
    return result;
}

/* How far the agreement is above chance, in deviations of chance for this very pair. */
static float significance(alignment a) {
    return (a.agreement / sqrtf(a.chance_variance) - BENDING_GAIN * a.chance_spread) / sqrtf(max_float(a.bits, 1));
}

limbus_comparison compare_codes(tally_kernel *kernel, const iris_code *a, const iris_code *b, int planes) {
    tally counts;
    kernel(a, b, &counts);
    const alignment best = align_codes(&counts, planes);
    const float overlap = best.bits / (float)(planes * CODE_ROWS * CODE_COLUMNS);
    return (limbus_comparison){.reason = overlap < LEAST_OVERLAP ? LIMBUS_LITTLE_OVERLAP : LIMBUS_OK,
                               .distance = clamp(0.5f - DISTANCE_PER_DEVIATION * significance(best), 0, 0.5f),
                               .rotation_deg = best.shift * 360 / CODE_COLUMNS,
                               .overlap = overlap};
}

limbus_status limbus_compare(const limbus_engine *engine, const limbus_template *a, const limbus_template *b,
                             limbus_comparison *comparison) {
    if (!comparison)
        return FAIL_PLAIN(LIMBUS_BAD_ARGUMENT);
    *comparison = (limbus_comparison){.decision = LIMBUS_UNDECIDED, .distance = 0.5f};
    template_fields first, second;
    limbus_status status = engine ? template_open(a, &first) : FAIL_PLAIN(LIMBUS_BAD_ARGUMENT);
    if (!status)
        status = template_open(b, &second);
    if (!status && (first.encoder_id != second.encoder_id || first.planes != second.planes))
        status = FAIL_PLAIN(LIMBUS_OTHER_ENCODER);
    comparison->reason = status;
    TRY(status);

    *comparison = compare_codes(engine->tally, &first.code, &second.code, first.planes);
    const limbus_status flaw = template_flaw(&first) ? template_flaw(&first) : template_flaw(&second);
    if (flaw)
        comparison->reason = flaw;
    if (!comparison->reason)
        comparison->decision = comparison->distance <= engine->threshold ? LIMBUS_MATCH : LIMBUS_NO_MATCH;
    return LIMBUS_OK;
}
