/* Bilinear sampling at many points at once: as plane_sample does it, several times as fast. */
#pragma once

#include <stdint.h>

enum { MOST_SAMPLES = 512 };

/* Both take a dense square, at least 2 pixels a side, and up to MOST_SAMPLES points. */
void sample_floats(const float *pixels, int side, const float *x, const float *y, int count, float *values);
void sample_bytes(const int8_t *pixels, int side, const float *x, const float *y, int count, float *values);
