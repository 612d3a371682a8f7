/* Buffers for vector code. */
#pragma once

#include <stddef.h>

enum { VECTOR_FLOATS = 16 }; /* in the widest vector of any instruction set */

static inline size_t round_to_vector(size_t floats) {
    return (floats + VECTOR_FLOATS - 1) / VECTOR_FLOATS * VECTOR_FLOATS;
}

/* Zeroed and aligned, with a spare vector at the end so that kernels may read whole vectors. Release with free. */
float *floats_new(size_t count);
