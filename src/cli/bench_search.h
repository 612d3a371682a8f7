/* The search's figures in `limbus bench`, on a gallery of made-up eyes, at the threshold for its size. */
#pragma once

#include <jansson.h>

#include "limbus/limbus.h"

enum { MAX_BENCH_PROBES = 1024 };

typedef struct {
    int eyes, probes; /* in the gallery, and in a batch */
    float threshold;
    double ready_seconds; /* adding the eyes to the index */
    double eyes_per_s;    /* in batches, on all threads */
    double one_probe_eyes_per_s, one_thread_eyes_per_s;
    double mates_found, passed_sieve; /* shares of the probes, and of the other pairs */
} search_figures;

/* Takes `eyes` and `probes`, which may be 0 for the defaults, and fills in the rest. */
limbus_status measure_search(const limbus_engine *engine, bool on_gpu, search_figures *figures);

/* All but eyes_per_s. */
json_t *search_figures_json(const search_figures *figures);
void print_search_figures(const search_figures *figures);
