/* Which elements dropout keeps in training. Every back end, and the backward pass, asks here. */
#pragma once

#include <stdint.h>

#include "base/host_device.h"

HOST_DEVICE static inline uint32_t nn_scramble(uint32_t bits) {
    bits = (bits ^ bits >> 16) * 0x85ebca6bu;
    bits = (bits ^ bits >> 13) * 0xc2b2ae35u;
    return bits ^ bits >> 16;
}

/* One node's seed, from that of the tape's pass. */
HOST_DEVICE static inline uint32_t nn_dropout_seed(uint32_t pass_seed, int node) {
    return nn_scramble(nn_scramble(pass_seed) + (uint32_t)node);
}

/* What element `index` of the node's tensor, counted over all the tape's samples, is multiplied by. */
HOST_DEVICE static inline float nn_dropout_gain(uint32_t seed, uint32_t index, float rate) {
    return (int32_t)(nn_scramble(seed + index) >> 8) >= (int32_t)(rate * 16777216.0f) ? 1 / (1 - rate) : 0.0f;
}
