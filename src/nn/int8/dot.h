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
enum { TILE_VECTORS = 4, TILE_CHANNELS = 4, BYTE_OFFSET = 128 };
#else
enum { TILE_VECTORS = 2, TILE_CHANNELS = 4, BYTE_OFFSET = 0 };
#endif

/* A cell of the lowest byte of each. The next two bytes are 0, unless there is a BYTE_OFFSET. */
static ALWAYS_INLINE words low_bytes(const words values[4]) {
#if defined(__aarch64__) && !defined(LIMBUS_SCALAR)
    return (words)vtrn1q_u16((uint16x8_t)vtrn1q_u8((uint8x16_t)values[0], (uint8x16_t)values[1]),
                             (uint16x8_t)vtrn1q_u8((uint8x16_t)values[2], (uint8x16_t)values[3]));
#else
    return (values[0] & 255) | values[1] << 8 | values[2] << 16 | values[3] << 24;
#endif
}

/* In each lane, sums + a . weights[channel] + b . weights[INT8_BLOCK + channel]. `channel` is a constant.
 * The weights are scaled so that the products of bytes 0 and 1 of both cells sum within 16 bits, and so do those of
 * bytes 2 and 3. That lets a processor without a dot product widen half as often, and still be exact.
 * Assembly stands where GCC 12, given the intrinsics, copies or spills the sums. */
static ALWAYS_INLINE ints add_dots(ints sums, ints a, ints b, const uint32_t *weights, int channel) {
    const ints for_a = (ints)(weights[channel] + (words){0}),
               for_b = (ints)(weights[INT8_BLOCK + channel] + (words){0});
#if defined(LIMBUS_SCALAR) || !(defined(__x86_64__) || defined(__aarch64__))
    for (int shift = 0; shift < 32; shift += 8)
        sums += (a >> shift & 255) * ((ints)((words)for_a << (24 - shift)) >> 24) +
                (b >> shift & 255) * ((ints)((words)for_b << (24 - shift)) >> 24);
    return sums;
#elif defined(__AVX512F__)
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(for_a));
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(b), "v"(for_b));
    return sums;
#elif defined(__AVX2__)
    static const int16_t ONES[16] __attribute__((aligned(32))) = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
    ints of_a, of_b;
    __asm__(
        "vpmaddubsw %4, %3, %1\n vpmaddubsw %6, %5, %2\n vpaddw %2, %1, %1\n vpmaddwd %7, %1, %1\n vpaddd %1, %0, %0"
        : "+x"(sums), "=&x"(of_a), "=x"(of_b)
        : "x"(a), "x"(for_a), "x"(b), "x"(for_b), "m"(ONES));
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
#define BY_LANE(lane)                                                                                                  \
    __asm__("sdot %0.4s, %1.16b, %2.4b[" #lane "]\n sdot %0.4s, %3.16b, %4.4b[" #lane "]"                              \
            : "+&w"(sums)                                                                                              \
            : "w"(a), "w"(of_a), "w"(b), "w"(of_b))
    if (channel % 4 == 0)
        BY_LANE(0);
    else if (channel % 4 == 1)
        BY_LANE(1);
    else if (channel % 4 == 2)
        BY_LANE(2);
    else
        BY_LANE(3);
    return sums;
#else
    ints low, high;
    __asm__("smull %1.8h, %3.8b, %4.8b\n smull2 %2.8h, %3.16b, %4.16b\n"
            "smlal %1.8h, %5.8b, %6.8b\n smlal2 %2.8h, %5.16b, %6.16b\n"
            "addp %1.8h, %1.8h, %2.8h\n sadalp %0.4s, %1.8h"
            : "+w"(sums), "=&w"(low), "=&w"(high)
            : "w"(a), "w"(for_a), "w"(b), "w"(for_b));
    return sums;
#endif
}
