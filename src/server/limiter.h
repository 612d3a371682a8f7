/* How often something may happen, for each of any number of keys, in fixed memory. It has no lock of its own.
 *
 * Keys share a slot by a secret hash, so nobody can choose whose to share, and no flood of new keys clears a slot.
 */
#pragma once

#include <sodium.h>

enum { LIMITER_SLOTS = 16384 };

typedef struct {
    double interval, burst; /* seconds between two, in the long run; and how many may come at once */
    unsigned char hash_key[crypto_shorthash_KEYBYTES];
    double paid_off[LIMITER_SLOTS]; /* when each slot's debt will be */
} limiter;

void limiter_init(limiter *l, double interval, double burst);
/* Seconds until the key may go on; 0 if it may now. */
double limiter_wait(const limiter *l, const char *key, double seconds);
void limiter_charge(limiter *l, const char *key, double seconds);
