/* The Hamming kernel: how well two codes agree in each sector, at every shift that the matcher may choose. */
#pragma once

#include "base/cpu.h"
#include "iris/template.h"

enum {
    MAX_ROTATION = 7, /* columns either way: 19.7 degrees, and half a column more by rounding */
    MAX_SHIFT = MAX_ROTATION + 1,
    SHIFTS = 2 * MAX_SHIFT + 1,
    LIFTS = 3, /* one row inwards, none, one row outwards */
};

/* At [shift][lift], cell (row, column) of a meets cell (row + lift - 1, column + shift - MAX_SHIFT) of b.
 * Sectors are a's. */
typedef struct {
    int16_t cells[SHIFTS][LIFTS][SECTORS];     /* usable in both */
    int16_t differing[SHIFTS][LIFTS][SECTORS]; /* bits of those cells */
} tally;

typedef void tally_kernel(const iris_code *a, const iris_code *b, tally *counts);

tally_kernel tally_scalar, tally_vector, tally_avx2, tally_avx512;

tally_kernel *tally_for(instruction_set isa);
