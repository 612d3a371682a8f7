/* Seeded random numbers (SplitMix64) for rendering, training and tests. Not for secrets. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/maths.h"

typedef struct {
    uint64_t state;
} rng;

static inline uint64_t random_bits(rng *random) {
    uint64_t z = random->state += 0x9e3779b97f4a7c15u;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9u;
    z = (z ^ z >> 27) * 0x94d049bb133111ebu;
    return z ^ z >> 31;
}

/* Stream number `index` of `seed`. Streams are independent, so work may be done in any order on any thread. */
static inline rng random_stream(uint64_t seed, uint64_t index) {
    rng random = {seed};
    random.state = random_bits(&random) ^ index;
    return (rng){random_bits(&random)};
}

static inline float uniform(rng *random, float low, float high) {
    return mix(low, high, (float)(random_bits(random) >> 40) * 0x1p-24f);
}

/* For sizes and gains: each doubling is as likely as the next. */
static inline float log_uniform(rng *random, float low, float high) {
    return low * powf(high / low, uniform(random, 0, 1));
}

static inline int random_below(rng *random, int limit) {
    return (int)(random_bits(random) % (uint64_t)limit);
}

static inline bool chance(rng *random, float probability) {
    return uniform(random, 0, 1) < probability;
}

/* Bell-shaped with deviation 1, and never beyond 3.5: the sum of four uniform numbers. */
static inline float bell(rng *random) {
    const uint64_t bits = random_bits(random);
    const int sum = (int)((bits & 0xffff) + (bits >> 16 & 0xffff) + (bits >> 32 & 0xffff) + (bits >> 48));
    return (float)(sum - 2 * 0xffff) * (1.7320508f / 0x10000);
}
