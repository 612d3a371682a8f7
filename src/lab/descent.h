/* Taking a recipe's gradient steps, on the CPU or a GPU. Both draw the same samples. */
#pragma once

#include "lab/objective.h"
#include "lab/recipe.h"

typedef struct {
    const recipe *recipe;
    const objective *goal;
    nn_graph *graph;
    optimiser optimiser;
    void *device_state;
} session;

typedef struct {
    limbus_status (*open)(session *s);
    /* Takes one or more steps, until the optimiser has counted `last` at most. `loss` gets their mean. */
    limbus_status (*take_steps)(session *s, int64_t last, float *loss);
    /* Brings the graph's weights and the optimiser's moments up to date. */
    limbus_status (*settle)(session *s);
    /* Also after a failed `open`, or none. */
    void (*close)(session *s);
} descent;

extern const descent CPU_DESCENT, GPU_DESCENT;

/* `device` is "cpu", "cuda" or NULL. Fails at once if there is no such device here. */
limbus_status descent_on(const char *device, const descent **chosen);

/* Room for one of the recipe's shards. Release it even after a failure. */
limbus_status shard_new(const session *s, shard *samples);
void shard_free(shard *samples);

/* Steps count from 0. */
void draw_shard(const session *s, int64_t step, int index, shard *samples);
float rate_at(const recipe *r, int64_t step);
uint32_t dropout_seed(const recipe *r, int64_t step, int index);
