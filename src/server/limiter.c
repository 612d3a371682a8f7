#include "server/limiter.h"

#include <math.h>
#include <string.h>

void limiter_init(limiter *l, double interval, double burst) {
    memset(l, 0, sizeof *l);
    l->interval = interval;
    l->burst = burst;
    crypto_shorthash_keygen(l->hash_key);
}

static size_t slot_of(const limiter *l, const char *key) {
    uint64_t hash;
    crypto_shorthash((unsigned char *)&hash, (const unsigned char *)key, strlen(key), l->hash_key);
    return hash % LIMITER_SLOTS;
}

double limiter_wait(const limiter *l, const char *key, double seconds) {
    return fmax(l->paid_off[slot_of(l, key)] - seconds - (l->burst - 1) * l->interval, 0);
}

void limiter_charge(limiter *l, const char *key, double seconds) {
    double *paid_off = &l->paid_off[slot_of(l, key)];
    *paid_off = fmax(*paid_off, seconds) + l->interval;
}
