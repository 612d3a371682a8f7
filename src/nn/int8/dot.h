/* The multiplication of bytes on each instruction set. A cell is the four bytes of one lane. */
#pragma once

#include <string.h>

#include "base/lanes.h"
#include "nn/int8/program.h"

/* A tile keeps TILE_VECTORS x TILE_CHANNELS sums in registers. NEON multiplies only signed bytes by signed ones, so
 * there each activation is stored less BYTE_OFFSET. */
#if defined(LIMBUS_SCALAR)
enum { TILE_VECTORS = 1, TILE_CHANNELS = 2, BYTE_OFFSET = 0 };
#elif defined(__AVX512F__)
enum { TILE_VECTORS = 3, TILE_CHANNELS = 8, BYTE_OFFSET = 0 };
#elif defined(__ARM_FEATURE_DOTPROD)
enum { TILE_VECTORS = 2, TILE_CHANNELS = 8, BYTE_OFFSET = 128 };
#elif defined(__aarch64__)
enum { TILE_VECTORS = 3, TILE_CHANNELS = 4, BYTE_OFFSET = 128 };
#else
enum { TILE_VECTORS = 2, TILE_CHANNELS = 4, BYTE_OFFSET = 0 };
#endif

/* In each lane, sums + a . weights[channel] + b . weights[INT8_BLOCK + channel]. `channel` is a constant.
 * The weights are scaled so that the products of bytes 0 and 1 of both cells sum within 16 bits, and so do those of
 * bytes 2 and 3. That lets a processor without a dot product widen half as often, and still be exact. */
static ALWAYS_INLINE ints add_dots(ints sums, ints a, ints b, const uint32_t *weights, int channel) {
    const ints for_a = (ints)(weights[channel] + (words){0}),
               for_b = (ints)(weights[INT8_BLOCK + channel] + (words){0});
#if defined(LIMBUS_SCALAR) || !(defined(__x86_64__) || defined(__aarch64__))
    for (int shift = 0; shift < 32; shift += 8)
        sums += (a >> shift & 255) * ((ints)((words)for_a << (24 - shift)) >> 24) +
                (b >> shift & 255) * ((ints)((words)for_b << (24 - shift)) >> 24);
    return sums;
#elif defined(__AVX512F__)
    /* Not the intrinsic, around which GCC 12 copies every sum. */
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(for_a));
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(b), "v"(for_b));
    return sums;
#elif defined(__AVX2__)
    const __m256i halves = _mm256_add_epi16(_mm256_maddubs_epi16((__m256i)a, (__m256i)for_a),
                                            _mm256_maddubs_epi16((__m256i)b, (__m256i)for_b));
    sums += (ints)_mm256_madd_epi16(halves, _mm256_set1_epi16(1));
    __asm__("" : "+x"(sums)); /* or GCC puts the additions off, and runs out of registers */
    return sums;
#elif defined(__x86_64__)
    const ints cells[] = {a, b}, factors[] = {for_a, for_b};
    UNROLLED for (int i = 0; i < 2; i++) {
        const __m128i odd = _mm_srai_epi16((__m128i)factors[i], 8);
        const __m128i even = _mm_srai_epi16(_mm_slli_epi16((__m128i)factors[i], 8), 8);
        sums += (ints)_mm_madd_epi16((__m128i)(cells[i] & 0x00FF00FF), even) +
                (ints)_mm_madd_epi16(_mm_srli_epi16((__m128i)cells[i], 8), odd);
    }
    return sums;
#elif defined(__ARM_FEATURE_DOTPROD)
    (void)for_a, (void)for_b;
    const int8_t *four = (const int8_t *)(weights + channel / 4 * 4);
    const int8x16_t of_a = vld1q_s8(four), of_b = vld1q_s8(four + 4 * INT8_BLOCK);
#define BY_LANE(lane) vdotq_laneq_s32(vdotq_laneq_s32(sums, (int8x16_t)a, of_a, lane), (int8x16_t)b, of_b, lane)
    return channel % 4 == 0 ? BY_LANE(0) : channel % 4 == 1 ? BY_LANE(1) : channel % 4 == 2 ? BY_LANE(2) : BY_LANE(3);
#else
    const int16x8_t low = vmlal_s8(vmull_s8(vget_low_s8((int8x16_t)a), vget_low_s8((int8x16_t)for_a)),
                                   vget_low_s8((int8x16_t)b), vget_low_s8((int8x16_t)for_b));
    const int16x8_t high = vmlal_high_s8(vmull_high_s8((int8x16_t)a, (int8x16_t)for_a), (int8x16_t)b, (int8x16_t)for_b);
    return vpadalq_s16(sums, vpaddq_s16(low, high));
#endif
}
