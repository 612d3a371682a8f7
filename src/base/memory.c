#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

float *floats_new(size_t count) {
    const size_t bytes = (round_to_vector(count) + VECTOR_FLOATS) * sizeof(float);
    float *floats = aligned_alloc(VECTOR_FLOATS * sizeof(float), bytes);
    return floats ? memset(floats, 0, bytes) : NULL;
}
