#include "gallery/search/kernels.h"

#include <string.h>

#include "base/maths.h"

enum { ROW_BYTES = sizeof(uint64_t) };

static int count_picked(const pick_list *list, const uint8_t *rows, int eye) {
    int count = 0;
    for (int i = 0; i < list->count; i++)
        count += rows[list->picks[i] / PICK_SCALE * ROW_BYTES + eye / 8] >> eye % 8 & 1;
    return count;
}

static bool passes(const sieve_query *query, const uint8_t *strip, int eye) {
    int totals[SIEVE_SHIFTS] = {0}, before[SIEVE_SHIFTS], score = -ZERO_SCORE;
    for (int arc = 0; arc < ARCS; arc++) {
        memcpy(before, totals, sizeof before);
        for (int shift = 0; shift < SIEVE_SHIFTS; shift++) {

            const int moved = max_int(before[max_int(shift - 1, 0)], before[min_int(shift + 1, SIEVE_SHIFTS - 1)]);
            totals[shift] = max_int(before[shift], moved - ARC_BEND);
            for (int column = shift; column <= shift + 1; column++) {
                const uint8_t *rows = strip + column * COLUMN_BITS * ROW_BYTES;
                totals[shift] +=
                    count_picked(&query->set[arc], rows, eye) - count_picked(&query->clear[arc], rows, eye);
            }
        }
    }
    for (int shift = 0; shift < SIEVE_SHIFTS; shift++)
        score = max_int(score, totals[shift]);
    return score >= query->least_score[count_picked(&query->cover, strip, eye) / COVER_STEP];
}

/* The reference that the other kernels are tested against. */
static void run(const sieve_query *query, const uint8_t *strip, const uint8_t *upcoming, uint64_t *passed) {
    (void)upcoming;
    *passed = 0;
    for (int eye = 0; eye < 8 * ROW_BYTES; eye++)
        *passed |= (uint64_t)passes(query, strip, eye) << eye;
}

sieve_variant sieve_scalar(void) {
    return (sieve_variant){run, ROW_BYTES};
}

sieve_variant sieve_for(instruction_set isa) {
    static sieve_maker *const MAKERS[ISA_COUNT] = {FOR_EACH_ISA(sieve)};
    return MAKERS[isa]();
}
