/* Functions for losses, good to about 1e-5, that vectorise where libm's do not. */
#pragma once

#include "base/maths.h"

/* exp(-x) for x >= 0: a short series at x / 64, squared six times. */
static inline float exp_negative(float x) {
    const float t = min_float(x, 40) / 64;
    const float root = 1 / (1 + t * (1 + t * (0.5f + t * (1.0f / 6 + t * (1.0f / 24)))));
    return square(square(square(square(square(square(root))))));
}

/* log(1 + x) for x from 0 to 1, as 2 atanh(x / (2 + x)). */
static inline float log_one_plus(float x) {
    const float z = x / (2 + x), s = z * z;
    return 2 * z * (1 + s * (1.0f / 3 + s * (1.0f / 5 + s * (1.0f / 7 + s * (1.0f / 9)))));
}
