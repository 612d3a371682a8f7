/* Small arithmetic that inlines and vectorises, which libm's NaN-aware versions do not. */
#pragma once

#include <math.h>
#include <stdint.h>
#include <string.h>

#include "base/host_device.h"

#define COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define PI 3.14159265358979f
#define TURN (2 * PI)
#define DEGREE (PI / 180)

HOST_DEVICE static inline int min_int(int a, int b) {
    return a < b ? a : b;
}

HOST_DEVICE static inline int max_int(int a, int b) {
    return a > b ? a : b;
}

HOST_DEVICE static inline int clamp_int(int value, int low, int high) {
    return min_int(max_int(value, low), high);
}

/* Each gives `b` if `a` is NaN. What makes one instruction differs by architecture. */
HOST_DEVICE static inline float min_float(float a, float b) {
#ifdef __aarch64__
    return fminf(a, b);
#else
    return a < b ? a : b;
#endif
}

HOST_DEVICE static inline float max_float(float a, float b) {
#ifdef __aarch64__
    return fmaxf(a, b);
#else
    return a > b ? a : b;
#endif
}

/* NaN becomes `low`. */
HOST_DEVICE static inline float clamp(float value, float low, float high) {
    return min_float(max_float(value, low), high);
}

HOST_DEVICE static inline float square(float value) {
    return value * value;
}

HOST_DEVICE static inline float length(float x, float y) {
    return sqrtf(x * x + y * y);
}

HOST_DEVICE static inline float mix(float from, float to, float share) {
    return from + (to - from) * share;
}

/* Rises smoothly from 0 at `from` to 1 at `to`. Either may be the greater. */
HOST_DEVICE static inline float ramp(float value, float from, float to) {
    const float t = clamp((value - from) / (to - from), 0, 1);
    return t * t * (3 - 2 * t);
}

/* The share of a pixel that lies inside an edge, given how many pixels inside it its centre is. */
HOST_DEVICE static inline float coverage(float pixels_inside) {
    return clamp(pixels_inside + 0.5f, 0, 1);
}

HOST_DEVICE static inline int floor_int(float value) {
    const int truncated = (int)value;
    return truncated - (value < (float)truncated);
}

HOST_DEVICE static inline int ceil_int(float value) {
    return -floor_int(-value);
}

/* 1 / sqrt(value) to 5 parts in a million, by two Newton steps. Small processors are slow to divide and take roots. */
HOST_DEVICE static inline float inverse_root(float value) {
    uint32_t bits;
    float guess;
    memcpy(&bits, &value, sizeof bits);
    bits = 0x5F375A86 - bits / 2;
    memcpy(&guess, &bits, sizeof guess);
    guess *= 1.5f - 0.5f * value * guess * guess;
    return guess * (1.5f - 0.5f * value * guess * guess);
}
