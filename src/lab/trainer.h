/* The training loop. On the CPU, the result depends on the recipe alone: not on threads, nor on interruptions. */
#pragma once

#include "lab/objective.h"
#include "lab/recipe.h"

typedef struct {
    const char *checkpoint; /* resumed if it exists, and rewritten as training goes; or NULL */
    /* Called after each step with the samples done and a running loss; returns false to stop. May be NULL. */
    bool (*progress)(void *listener, int done, int total, float loss);
    void *listener;
    const char *device; /* "cpu", "cuda", or NULL for the CPU */
} training_options;

typedef struct {
    bool finished;
    float training_loss, validation_loss; /* the second only when finished */
} training_result;

limbus_status train(const recipe *r, const objective *goal, training_options options, nn_graph *graph,
                    training_result *result);
