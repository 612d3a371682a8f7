/* Each shard of a batch has its own tape, so that the result does not depend on the number of threads. */
#include <stdlib.h>
#include <string.h>

#include "base/status.h"
#include "lab/descent.h"
#include "lab/tape.h"
#include "nn/cpu/layers.h"

typedef struct {
    tape tape;
    shard shard;
    float loss;
} worker;

static int worker_count(const session *s) {
    return s->recipe->batch / s->recipe->shard;
}

static limbus_status open_workers(session *s) {
    worker *workers = s->device_state = calloc(worker_count(s), sizeof *workers);
    if (!workers)
        return FAIL_PLAIN(LIMBUS_NO_MEMORY);
    for (worker *w = workers; w < workers + worker_count(s); w++) {
        TRY(tape_new(s->graph, s->recipe->shard, isa_best(), &w->tape));
        TRY(shard_new(s, &w->shard));
    }
    return LIMBUS_OK;
}

static void close_workers(session *s) {
    worker *workers = s->device_state;
    for (int i = 0; workers && i < worker_count(s); i++) {
        tape_free(&workers[i].tape);
        shard_free(&workers[i].shard);
    }
    free(workers);
}

static void work(const session *s, int index, worker *w) {
    const int last = s->graph->count - 1;
    shard samples = w->shard;
    samples.inputs = w->tape.values[0];
    draw_shard(s, s->optimiser.steps, index, &samples);
    w->tape.seed = dropout_seed(s->recipe, s->optimiser.steps, index);
    tape_forward(&w->tape);
    w->loss = s->goal->loss(&samples, w->tape.values[last], w->tape.gradients[last]);
    tape_backward(&w->tape);
}

static limbus_status take_step(session *s, int64_t last, float *loss) {
    (void)last;
    worker *workers = s->device_state;
#pragma omp parallel for schedule(dynamic)
    for (int i = 0; i < worker_count(s); i++)
        work(s, i, &workers[i]);
    float *gradients = workers[0].tape.weight_gradients;
    const float share = 1 / (float)worker_count(s);
    *loss = share * workers[0].loss;
    for (int i = 1; i < worker_count(s); i++) {
        nn_run_add(gradients, workers[i].tape.weight_gradients, s->graph->weight_count, gradients);
        *loss += share * workers[i].loss;
    }
    for (size_t i = 0; i < s->graph->weight_count; i++)
        gradients[i] *= share;
    optimiser_step(&s->optimiser, s->graph, gradients, rate_at(s->recipe, s->optimiser.steps));
    return LIMBUS_OK;
}

static limbus_status always_settled(session *s) {
    (void)s;
    return LIMBUS_OK;
}

const descent CPU_DESCENT = {open_workers, take_step, always_settled, close_workers};
