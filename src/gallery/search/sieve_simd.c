/* The sieve on the compiler's vector types. Compiled once for each instruction set. */
#include <string.h>

#include "base/simd.h"
#include "gallery/search/kernels.h"

#ifdef __AVX512F__
#include <immintrin.h>
#endif

enum {
    ROW_BYTES = VECTOR_BYTES,
    CACHE_LINE = 64,
    FETCHED_ROWS = 4 /* a group: a typical query then fetches a strip */
};

typedef uint32_t lanes __attribute__((vector_size(VECTOR_BYTES), may_alias));

#define LANE_FUNCTION static ALWAYS_INLINE
#define LANE_UNROLLED _Pragma("GCC unroll 16")

LANE_FUNCTION lanes add_three(lanes *sum, lanes a, lanes b) {
#ifdef __AVX512F__ /* taking the carry from the new sum lets both results overwrite an input */
    enum { ODD = 0x96, CARRY_GIVEN_SUM = 0xd4 };
    *sum = (lanes)_mm512_ternarylogic_epi32((__m512i)*sum, (__m512i)a, (__m512i)b, ODD);
    return (lanes)_mm512_ternarylogic_epi32((__m512i)a, (__m512i)b, (__m512i)*sum, CARRY_GIVEN_SUM);
#else
    const lanes differ = a ^ b, carry = a ^ ((a ^ *sum) & differ);
    *sum ^= differ;
    return carry;
#endif
}

typedef struct {
    const uint8_t *next, *end;
} fetcher;

LANE_FUNCTION void fetch_more(fetcher *ahead) {
    if (ahead->next == ahead->end)
        return;
    for (int at = 0; at < FETCHED_ROWS * ROW_BYTES; at += CACHE_LINE)
        __builtin_prefetch(ahead->next + at, 0, 2);
    ahead->next += FETCHED_ROWS * ROW_BYTES;
}

LANE_FUNCTION void keep_in_step(void) {
}

#include "gallery/search/sieve_lanes.h"

static void run(const sieve_query *query, const uint8_t *strip, const uint8_t *upcoming, uint64_t *passed) {
    fetcher ahead = {upcoming, upcoming ? upcoming + SKETCH_BITS * ROW_BYTES : NULL};
    const lanes result = sieve_strip(query, strip, &ahead);
    memcpy(passed, &result, sizeof result);
}

sieve_variant FOR_THIS_ISA(sieve)(void) {
    return (sieve_variant){run, ROW_BYTES};
}
