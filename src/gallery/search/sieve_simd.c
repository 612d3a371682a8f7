/* The sieve on the compiler's vector types. Compiled once for each instruction set. */
#include <string.h>

#include "base/simd.h"
#include "gallery/search/kernels.h"

#ifdef __AVX512F__
#include <immintrin.h>
#endif

enum { ROW_BYTES = VECTOR_BYTES, STRIP_BYTES = SKETCH_BITS * ROW_BYTES, CACHE_LINE = 64 };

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

/* Fetches the next strip at an even pace: the sieve's own reads are too scattered for the processor to foresee. */
typedef struct {
    const uint8_t *strip;
    size_t done, due, step; /* bytes */
} fetcher;

LANE_FUNCTION void fetch_more(fetcher *ahead) {
    for (ahead->due += ahead->step; ahead->done < ahead->due; ahead->done += CACHE_LINE)
        __builtin_prefetch(ahead->strip + ahead->done, 0, 2);
}

LANE_FUNCTION void keep_in_step(void) {
}

#include "gallery/search/sieve_lanes.h"

static void run(const sieve_query *query, const uint8_t *strip, const uint8_t *upcoming, uint64_t *passed) {
    size_t groups = 1;
    for (int arc = 0; arc < ARCS; arc++)
        groups += (query->set[arc].count + query->clear[arc].count) / PICK_GROUP * (SIEVE_SHIFTS + 1);
    groups += query->cover.count / PICK_GROUP;
    fetcher ahead = {.strip = upcoming, .step = upcoming ? STRIP_BYTES / groups : 0};
    const lanes result = sieve_strip(query, strip, &ahead);
    memcpy(passed, &result, sizeof result);
}

sieve_variant FOR_THIS_ISA(sieve)(void) {
    return (sieve_variant){run, ROW_BYTES};
}
