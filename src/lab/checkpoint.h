/* The state of an unfinished run, in this machine's byte order. */
#pragma once

#include "lab/history.h"
#include "lab/optimiser.h"

typedef struct {
    uint64_t fingerprint; /* of the recipe */
    nn_graph *graph;
    optimiser *optimiser;
    loss_history *history;
    float *best_weights; /* or NULL */
} run_state;

limbus_status checkpoint_save(const char *path, const run_state *run);
/* Does nothing if there is no such file. Refuses one that is damaged or has another fingerprint. */
limbus_status checkpoint_resume(const char *path, const run_state *run);
