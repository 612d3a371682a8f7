#include "iris/cpu/tally.h"

static unsigned lifted(uint16_t word, int lift) {
    return (unsigned)word << lift >> MAX_LIFT;
}

/* The reference that the vector kernels are tested against. */
void tally_scalar(const iris_code *a, const iris_code *b, tally *counts) {
    *counts = (tally){0};
    for (int shift = 0; shift < SHIFTS; shift++)
        for (int lift = 0; lift < LIFTS; lift++)
            for (int column = 0; column < CODE_COLUMNS; column++) {
                const int i = word_of_column(column), sector = column / SECTOR_COLUMNS;
                const int j = word_of_column((column + shift - MAX_SHIFT + CODE_COLUMNS) % CODE_COLUMNS);
                const unsigned usable = lifted(a->mask[i], lift) & b->mask[j];
                int differing = counts->differing[shift][lift][sector];
                for (int p = 0; p < CODE_PLANES; p++)
                    differing += __builtin_popcount((lifted(a->planes[p][i], lift) ^ b->planes[p][j]) & usable);
                counts->differing[shift][lift][sector] = (int16_t)differing;
                counts->cells[shift][lift][sector] =
                    (int16_t)(counts->cells[shift][lift][sector] + __builtin_popcount(usable));
            }
}

tally_kernel *tally_for(instruction_set isa) {
    static tally_kernel *const KERNELS[ISA_COUNT] = {FOR_EACH_ISA(tally)};
    return KERNELS[isa];
}
