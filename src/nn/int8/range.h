/* The ranges of planes, for kernels. */
#pragma once

#include "base/lanes.h"

typedef struct {
    floats low, high;
} bounds;

static ALWAYS_INLINE bounds widened(bounds b, floats values) {
    return (bounds){lesser(b.low, values), greater(b.high, values)};
}

static ALWAYS_INLINE void note_range(bounds b, float *range) {
    range[0] = least_lane(b.low);
    range[1] = greatest_lane(b.high);
}

static inline void measure_range(const float *plane, int count, float *range) {
    bounds b = {0};
    int i = 0;
    for (; i + 2 * LANES <= count; i += 2 * LANES) {
        const floats x = load(plane + i), y = load(plane + i + LANES);
        b = (bounds){lesser(b.low, lesser(x, y)), greater(b.high, greater(x, y))};
    }
    for (; i < count; i += LANES)
        b = widened(b, first_lanes(load(plane + i), count - i));
    note_range(b, range);
}
