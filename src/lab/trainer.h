/* The training loop. On the CPU, the result depends on the recipe alone: not on threads, nor on interruptions. */
#pragma once

#include "lab/history.h"
#include "lab/objective.h"
#include "lab/recipe.h"

typedef struct {
    const char *checkpoint; /* resumed if it exists, and rewritten as training goes; or NULL */
    /* Called after each step with the samples done and a running loss; returns false to stop. May be NULL. */
    bool (*progress)(void *listener, int done, int total, float loss);
    void *listener;
    const char *device; /* "cpu", "cuda", or NULL for the CPU */
    bool watched;       /* validate after every stage, as a recipe with patience always does */
} training_options;

typedef struct {
    bool finished;
    loss_history history; /* when finished, with a validation loss at least for the entry that was kept */
    int kept;             /* the entry whose weights the graph is left with */
} training_result;

limbus_status train(const recipe *r, const objective *goal, training_options options, nn_graph *graph,
                    training_result *result);
