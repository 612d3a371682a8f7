/* Prints the processor's peak: the 8-bit multiply-adds a second, in thousands of millions, of a loop that does nothing
 * else. Compiled once for each instruction set. */
#include <stdio.h>

#include "base/clock.h"
#include "nn/int8/dot.h"

#ifdef __aarch64__
#define UNKNOWN_TO_COMPILER(vector) __asm__ volatile("" : "+w"(vector))
#else
#define UNKNOWN_TO_COMPILER(vector) __asm__ volatile("" : "+x"(vector))
#endif

enum { SUMS = VECTOR_REGISTERS / 2, ROUNDS = 100000 };

int main(int argc, char **argv) {
    (void)argv;
    const uint32_t weights[2 * INT8_BLOCK] = {argc, [INT8_BLOCK] = argc + 1};
    double best = 1;
    for (int attempt = 0; attempt < 200; attempt++) {
        ints sums[SUMS] = {0}, cells = lane_numbers();
        const double start = seconds_now();
        for (int round = 0; round < ROUNDS; round++)
#pragma GCC unroll 16
            for (int i = 0; i < SUMS; i++) {
                UNKNOWN_TO_COMPILER(cells);
                sums[i] = add_dots(sums[i], cells, cells, weights, 0);
                UNKNOWN_TO_COMPILER(sums[i]);
            }
        const double seconds = seconds_now() - start;
        best = seconds < best ? seconds : best;
    }
    printf("%.0f\n", 2.0 * VECTOR_BYTES * SUMS * ROUNDS / best / 1e9);
    return 0;
}
