/* IEEE 754 half-precision numbers, as model files hold them. Not every compiler that we support has the type. */
#pragma once

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define HALF_MAX 65504.0f

static inline float half_to_float(uint16_t half) {
    const uint32_t magnitude = (uint32_t)(half & 0x7fff) << 13, rebiased = magnitude + ((127 - 15) << 23);
    float value;
    memcpy(&value, &rebiased, sizeof value);
    value = (half & 0x7c00) == 0x7c00 ? INFINITY : (half & 0x7c00) ? value : (float)(half & 0x3ff) * 0x1p-24f;
    return half >> 15 ? -value : value;
}

/* To the nearest, ties to even. The value must be within HALF_MAX of zero. */
static inline uint16_t half_from_float(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    const uint32_t sign = bits >> 16 & 0x8000, rebiased = (bits & 0x7fffffff) - ((127 - 15) << 23);
    if (fabsf(value) < 0x1p-14f)
        return (uint16_t)(sign | (uint32_t)rintf(fabsf(value) * 0x1p24f));
    return (uint16_t)(sign | (rebiased + 0xfff + (rebiased >> 13 & 1)) >> 13);
}

/* Floats or halves in a file's bytes, which may be unaligned. */
typedef struct {
    const uint8_t *bytes;
    size_t width; /* 4 or 2 */
} stored_numbers;

static inline float stored_number(stored_numbers numbers, size_t index) {
    float value;
    uint16_t half;
    if (numbers.width == sizeof value)
        return *(float *)memcpy(&value, numbers.bytes + index * sizeof value, sizeof value);
    return half_to_float(*(uint16_t *)memcpy(&half, numbers.bytes + index * sizeof half, sizeof half));
}
