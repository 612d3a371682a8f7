/* Functions for losses, good to about 1e-5, that vectorise where libm's do not. */
#pragma once

#include <math.h>

#include "base/host_device.h"

/* exp(-x) for x >= 0: a short series at x / 64, squared six times. */
HOST_DEVICE static inline float exp_negative(float x) {
    const float t = (x < 40 ? x : 40) / 64;
    const float root = 1 / (1 + t * (1 + t * (0.5f + t * (1.0f / 6 + t * (1.0f / 24)))));
    const float second = root * root, fourth = second * second, eighth = fourth * fourth;
    const float sixteenth = eighth * eighth, thirty_second = sixteenth * sixteenth;
    return thirty_second * thirty_second;
}

/* log(1 + x) for x from 0 to 1, as 2 atanh(x / (2 + x)). */
HOST_DEVICE static inline float log_one_plus(float x) {
    const float z = x / (2 + x), s = z * z;
    return 2 * z * (1 + s * (1.0f / 3 + s * (1.0f / 5 + s * (1.0f / 7 + s * (1.0f / 9)))));
}

/* log(exp(a) + exp(b)) */
HOST_DEVICE static inline float log_add(float a, float b) {
    return (a > b ? a : b) + log_one_plus(exp_negative(fabsf(a - b)));
}

HOST_DEVICE static inline float sigmoid(float x) {
    const float tail = exp_negative(fabsf(x));
    return (x > 0 ? 1 : tail) / (1 + tail);
}
