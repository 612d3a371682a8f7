/* The Hamming kernel: how well two codes agree in each sector, at every shift that the matcher may choose. */
#pragma once

#include "base/cpu.h"
#include "iris/template.h"

enum {
    MAX_SHIFT = 8, /* columns either way: 22.5 degrees */
    MAX_LIFT = 2,  /* rows either way: an eighth of the iris's width */
    SHIFTS = 2 * MAX_SHIFT + 1,
    LIFTS = 2 * MAX_LIFT + 1,
};

/* At [shift][lift], cell (row, column) of a meets cell (row + lift - MAX_LIFT, column + shift - MAX_SHIFT) of b.
 * Sectors are a's. */
typedef struct {
    int16_t cells[SHIFTS][LIFTS][SECTORS];     /* usable in both */
    int16_t differing[SHIFTS][LIFTS][SECTORS]; /* bits of those cells */
} tally;

typedef void tally_kernel(const iris_code *a, const iris_code *b, tally *counts);

tally_kernel FOR_EACH_ISA(tally);

tally_kernel *tally_for(instruction_set isa);
