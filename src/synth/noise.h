/* Smooth noise between -1 and 1, with features about one unit across. The same seed gives the same pattern. */
#pragma once

#include <stdint.h>

#include "base/cpu.h"
#include "base/maths.h"

static ALWAYS_INLINE float lattice_value(uint32_t seed, int x, int y) {
    uint32_t hash = seed * 0x9e3779b1u + (uint32_t)x * 0x85ebca77u + (uint32_t)y * 0xc2b2ae3du;
    hash = (hash ^ hash >> 15) * 0x2c1b3c6du;
    hash = (hash ^ hash >> 13) * 0x297a2d39u;
    return (float)(int32_t)hash * 0x1p-31f;
}

static ALWAYS_INLINE float noise_between(uint32_t seed, int x0, int x1, float across, float y) {
    const int y0 = floor_int(y);
    const float s = ramp(across, 0, 1), t = ramp(y - (float)y0, 0, 1);
    return mix(mix(lattice_value(seed, x0, y0), lattice_value(seed, x1, y0), s),
               mix(lattice_value(seed, x0, y0 + 1), lattice_value(seed, x1, y0 + 1), s), t);
}

static ALWAYS_INLINE float noise(uint32_t seed, float x, float y) {
    const int x0 = floor_int(x);
    return noise_between(seed, x0, x0 + 1, x - (float)x0, y);
}

/* Seamless round a ring: `cells` features to a turn. */
static ALWAYS_INLINE float ring_noise(uint32_t seed, float turns, int cells, float y) {
    const float x = (turns - (float)floor_int(turns)) * (float)cells;
    const int x0 = min_int((int)x, cells - 1);
    return noise_between(seed, x0, (x0 + 1) & -(x0 + 1 < cells), x - (float)x0, y);
}

/* Three octaves. */
static ALWAYS_INLINE float cloud_noise(uint32_t seed, float x, float y) {
    return 0.6f * noise(seed, x, y) + 0.3f * noise(seed + 1, 2.1f * x + y, 2.1f * y - x) +
           0.15f * noise(seed + 2, 4.7f * x - 2 * y, 4.7f * y + 2 * x);
}

/* 1 along the thin, winding lines where `value`, a noise, crosses zero. */
static ALWAYS_INLINE float ridge(float value, float width) {
    return ramp(fabsf(value), width, 0);
}
