/* One pass of some probes over a shelf, on all cores: the sieve, then the full comparison of what passes it. */
#pragma once

#include "gallery/search/gpu_shelf.h"
#include "gallery/search/index.h"
#include "gallery/search/kernels.h"
#include "iris/cpu/tally.h"

typedef struct {
    int64_t tag;   /* for its hits */
    int64_t above; /* it meets only higher ids, or all if this is INT64_MIN */
    stored_eye eye;
} scan_probe;

typedef struct {
    const shelf *shelf;
    tally_kernel *tally;
    sieve_kernel *sieve;
    gpu_shelf *gpu;           /* sieves instead, unless it is NULL */
    const scan_probe *probes; /* all usable */
    int count;
    float limit;
} scan;

/* Appends the hits to `found`, in any order. */
limbus_status run_scan(const scan *s, search_hits *found);
