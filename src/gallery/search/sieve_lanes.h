/* The sieve, written once for every processor. Each bit of a `lanes` is another eye, and a number is a `lanes` for
 * each binary digit, so all the arithmetic is logic. Before including this, define:
 *   lanes, ROW_BYTES   the part of a row that one thread takes, and the whole row's size
 *   LANE_FUNCTION    what precedes a function that is always inlined
 *   LANE_UNROLLED    what precedes a loop that is to be unrolled
 *   add_three(&sum, a, b)   adds a and b to sum, bit by bit, and returns the carry
 *   fetcher, fetch_more(&fetcher)   called between groups of rows
 *   keep_in_step()   called equally often for every query */
#pragma once

#include "gallery/search/sieve.h"

enum { COUNT_DIGITS = 8 }; /* hold MAX_PICKS */

typedef struct {
    lanes digits[SCORE_DIGITS]; /* the least first */
} number;

LANE_FUNCTION lanes everywhere(int bit) {
    const lanes none = {0};
    return none - (uint32_t)bit;
}

LANE_FUNCTION number constant(int value) {
    number n;
    LANE_UNROLLED for (int d = 0; d < SCORE_DIGITS; d++) n.digits[d] = everywhere(value >> d & 1);
    return n;
}

LANE_FUNCTION number sum_of(number a, number b) {
    lanes carry = everywhere(0);
    LANE_UNROLLED for (int d = 0; d < SCORE_DIGITS; d++) carry = add_three(&a.digits[d], b.digits[d], carry);
    return a;
}

LANE_FUNCTION number difference_of(number a, number b) {
    lanes carry = everywhere(1);
    LANE_UNROLLED for (int d = 0; d < SCORE_DIGITS; d++) carry = add_three(&a.digits[d], ~b.digits[d], carry);
    return a;
}

LANE_FUNCTION lanes at_least(number a, number b) {
    lanes so_far = everywhere(1);
    LANE_UNROLLED for (int d = 0; d < SCORE_DIGITS; d++) so_far ^= (so_far ^ a.digits[d]) & (a.digits[d] ^ b.digits[d]);
    return so_far;
}

LANE_FUNCTION number larger_of(number a, number b) {
    const lanes first = at_least(a, b);
    LANE_UNROLLED for (int d = 0; d < SCORE_DIGITS; d++) b.digits[d] ^= (a.digits[d] ^ b.digits[d]) & first;
    return b;
}

/* Adds four to two digits, and returns what they carry. */
LANE_FUNCTION lanes add_four(lanes *digits, lanes a, lanes b, lanes c, lanes d) {
    const lanes first = add_three(&a, b, c), second = add_three(&digits[0], a, d);
    return add_three(&digits[1], first, second);
}

LANE_FUNCTION lanes picked(const uint8_t *rows, uint32_t pick) {
    return *(const lanes *)(rows + (size_t)pick * (ROW_BYTES / PICK_SCALE));
}

/* The population count of the picked rows, by a tree of carry-save adders. */
LANE_FUNCTION number count_picked(const pick_list *list, const uint8_t *rows, fetcher *ahead) {
    number n = constant(0);
    for (size_t first = 0; first < (size_t)list->count; first += PICK_GROUP) {
        lanes fours[4];
        LANE_UNROLLED for (int i = 0; i < 4; i++) {
            const uint32_t a = list->pairs[first / 2 + 2 * i], b = list->pairs[first / 2 + 2 * i + 1];
            fours[i] = add_four(n.digits, picked(rows, a & 0xffff), picked(rows, a >> 16), picked(rows, b & 0xffff),
                                picked(rows, b >> 16));
        }
        lanes carry = add_four(n.digits + 2, fours[0], fours[1], fours[2], fours[3]);
        LANE_UNROLLED for (int d = 4; d < COUNT_DIGITS; d++) {
            const lanes before = n.digits[d];
            n.digits[d] ^= carry;
            carry &= before;
        }
        fetch_more(ahead);
    }
    return n;
}

/* The best total so far that can go on at `shift`. */
LANE_FUNCTION number best_start(const number *totals, int shift) {
    const number moved =
        larger_of(totals[shift > 0 ? shift - 1 : shift], totals[shift < SIEVE_SHIFTS - 1 ? shift + 1 : shift]);
    return larger_of(totals[shift], difference_of(moved, constant(ARC_BEND)));
}

LANE_FUNCTION lanes sieve_strip(const sieve_query *query, const uint8_t *strip, fetcher *ahead) {
    number totals[2][SIEVE_SHIFTS];
    for (int arc = 0; arc < ARCS; arc++) {
        number before = constant(0);
        for (int column = 0; column <= SIEVE_SHIFTS; column++) {
            keep_in_step();
            const uint8_t *rows = strip + column * COLUMN_BITS * ROW_BYTES;
            const number set = count_picked(&query->set[arc], rows, ahead);
            const number own = difference_of(set, count_picked(&query->clear[arc], rows, ahead));
            if (column > 0) {
                const number start = arc == 0 ? constant(ZERO_SCORE) : best_start(totals[(arc - 1) % 2], column - 1);
                totals[arc % 2][column - 1] = sum_of(start, sum_of(before, own));
            }
            before = own;
        }
    }
    number score = constant(0);
    for (int shift = 0; shift < SIEVE_SHIFTS; shift++)
        score = larger_of(score, totals[(ARCS - 1) % 2][shift]);

    const number cover = count_picked(&query->cover, strip, ahead);
    lanes passed = everywhere(0);
    for (int step = 0; step <= query->cover.count / COVER_STEP && step <= PATCHES / COVER_STEP; step++)
        passed |= at_least(constant((step + 1) * COVER_STEP - 1), cover) &
                  at_least(score, constant(ZERO_SCORE + query->least_score[step]));
    return passed;
}
