/* Vectors of 32-bit lanes: the thin layer between an algorithm and the instruction set that it is compiled for. */
#pragma once

#include <stdint.h>

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#include "base/cpu.h"
#include "base/memory.h"
#include "base/simd.h"

enum { LANES = VECTOR_BYTES / 4 };

typedef float floats __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t ints __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t words __attribute__((vector_size(VECTOR_BYTES)));
typedef float unaligned_floats __attribute__((vector_size(VECTOR_BYTES), aligned(1), may_alias));

#if defined(LIMBUS_SCALAR)
#define EACH_LANE(f) f(0)
#elif defined(__AVX512F__)
#define EACH_LANE(f)                                                                                                   \
    f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7), f(8), f(9), f(10), f(11), f(12), f(13), f(14), f(15)
#elif defined(__AVX2__)
#define EACH_LANE(f) f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7)
#else
#define EACH_LANE(f) f(0), f(1), f(2), f(3)
#endif

static ALWAYS_INLINE floats load(const void *from) {
    return *(const unaligned_floats *)from;
}

static ALWAYS_INLINE void store(void *to, floats values) {
    *(unaligned_floats *)to = values;
}

static ALWAYS_INLINE floats splat(float value) {
    return value - (floats){0};
}

static ALWAYS_INLINE ints lane_numbers(void) {
#define NUMBER(i) (i)
    return (ints){EACH_LANE(NUMBER)};
}

/* Lanes from `count` on become 0. */
static ALWAYS_INLINE floats first_lanes(floats values, int count) {
    return (floats)((ints)values & (lane_numbers() < count));
}

/* With a NaN, the results differ between instruction sets. */
#if defined(LIMBUS_SCALAR) || !(defined(__x86_64__) || defined(__aarch64__))
#define LESSER(a, b) (floats)(((ints)(a) & ((a) < (b))) | ((ints)(b) & ~((a) < (b))))
#define GREATER(a, b) (floats)(((ints)(a) & ((a) > (b))) | ((ints)(b) & ~((a) > (b))))
#elif defined(__AVX512F__)
#define LESSER _mm512_min_ps
#define GREATER _mm512_max_ps
#elif defined(__AVX2__)
#define LESSER _mm256_min_ps
#define GREATER _mm256_max_ps
#elif defined(__x86_64__)
#define LESSER _mm_min_ps
#define GREATER _mm_max_ps
#else
#define LESSER vminq_f32
#define GREATER vmaxq_f32
#endif

static ALWAYS_INLINE floats lesser(floats a, floats b) {
    return LESSER(a, b);
}

static ALWAYS_INLINE floats greater(floats a, floats b) {
    return GREATER(a, b);
}

/* Of the lanes of `a` followed by those of `b`. */
static ALWAYS_INLINE floats evens(floats a, floats b) {
#define EVEN(i) (2 * (i))
    return __builtin_shufflevector(a, b, EACH_LANE(EVEN));
}

static ALWAYS_INLINE floats odds(floats a, floats b) {
#define ODD(i) (2 * (i) + 1)
    return __builtin_shufflevector(a, b, EACH_LANE(ODD));
}

/* The two halves of a[0], b[0], a[1], b[1], ... */
static ALWAYS_INLINE floats zip_low(floats a, floats b) {
#define LOW(i) ((i) / 2 + (i) % 2 * LANES)
    return __builtin_shufflevector(a, b, EACH_LANE(LOW));
}

static ALWAYS_INLINE floats zip_high(floats a, floats b) {
#define HIGH(i) LOW((i) + LANES)
    return __builtin_shufflevector(a, b, EACH_LANE(HIGH));
}

/* Every `stride`th float. It may read all `stride` vectors. */
static ALWAYS_INLINE floats load_strided(const float *from, int stride) {
    if (stride == 1)
        return load(from);
    if (stride == 2)
        return evens(load(from), load(from + LANES));
    if (stride == 4)
        return evens(evens(load(from), load(from + LANES)), evens(load(from + 2 * LANES), load(from + 3 * LANES)));
#define STRIDED(i) from[(i)*stride]
    return (floats){EACH_LANE(STRIDED)};
}

static ALWAYS_INLINE float least_lane(floats values) {
    UNROLLED for (int left = LANES; left > 1; left /= 2) values = lesser(evens(values, values), odds(values, values));
    return values[0];
}

static ALWAYS_INLINE float greatest_lane(floats values) {
    return -least_lane(-values);
}
