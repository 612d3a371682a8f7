#include "lab/trainer.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/status.h"
#include "lab/checkpoint.h"
#include "lab/descent.h"
#include "nn/plan.h"

enum { CHECKPOINT_SECONDS = 30, VALIDATION_SAMPLES = 1024 };
static const double VALIDATION_MULTIPLY_ADDS = 2e11; /* large networks get fewer samples */

static limbus_status validate_round(const session *s, const nn_plan *plan, int round, float *loss) {
    const size_t in = nn_size(plan->input), out = nn_size(plan->output);
    shard samples;
    float *arena = floats_new(plan->arena_floats), *outputs = floats_new(2 * out * s->recipe->shard);
    limbus_status status = shard_new(s, &samples);
    if (!status && (!arena || !outputs))
        status = FAIL_PLAIN(LIMBUS_NO_MEMORY);
    if (!status) {
        rng random = random_stream(UINT64_MAX, round);
        s->goal->draw(s->goal->data, true, &random, &samples);
        for (int i = 0; i < samples.count; i++) {
            memcpy(arena, samples.inputs + i * in, in * sizeof(float));
            memcpy(outputs + i * out, nn_plan_run(plan, arena), out * sizeof(float));
        }
        *loss = s->goal->loss(&samples, outputs, outputs + samples.count * out);
    }
    shard_free(&samples);
    free(arena);
    free(outputs);
    return status;
}

/* The loss of the network as it will be run, on held-out examples; always the same ones. */
static limbus_status validate(const session *s, int samples, float *loss) {
    nn_plan plan;
    TRY(nn_plan_make(s->graph, isa_best(), &plan));
    const double affordable = fmin(VALIDATION_MULTIPLY_ADDS / (double)nn_multiply_adds(s->graph), VALIDATION_SAMPLES);
    const int rounds = max_int(min_int((int)affordable, samples) / s->recipe->shard, 1);
    float losses[VALIDATION_SAMPLES] = {0};
    bool failed = false;
#pragma omp parallel for schedule(dynamic) reduction(|| : failed)
    for (int round = 0; round < rounds; round++)
        failed = validate_round(s, &plan, round, &losses[round]) || failed;
    nn_plan_free(&plan);
    *loss = 0;
    for (int round = 0; round < rounds; round++)
        *loss += losses[round] / (float)rounds;
    return failed ? FAIL_PLAIN(LIMBUS_NO_MEMORY) : LIMBUS_OK;
}

typedef struct {
    session session;
    const descent *device;
    training_options options;
    run_state state;
    int64_t steps; /* in the whole run */
    int stages;
    float running_loss;
    int64_t first_step; /* since the run was last resumed */
    double saved_at;
} trainer;

static int64_t end_of_stage(const trainer *t, int stage) {
    return t->steps * stage / t->stages;
}

static limbus_status finish_entry(trainer *t) {
    const session *s = &t->session;
    loss_history *h = t->state.history;
    const int entry = h->count++;
    const bool watched = t->options.watched || s->recipe->patience;
    h->samples[entry] = (float)(s->optimiser.steps * s->recipe->batch);
    if (!watched && entry < t->stages)
        return LIMBUS_OK;
    TRY(t->device->settle(&t->session));
    TRY(validate(s,
                 watched ? clamp_int(s->recipe->samples / 64, min_int(s->recipe->samples, 32), VALIDATION_SAMPLES)
                         : s->recipe->samples / 4,
                 &h->validation[entry]));
    if (entry > 0 && !(h->validation[entry] < h->validation[h->best]))
        return LIMBUS_OK;
    h->best = entry;
    if (t->state.best_weights)
        memcpy(t->state.best_weights, s->graph->weights, s->graph->weight_count * sizeof(float));
    return LIMBUS_OK;
}

/* One or more steps, all of one stage. */
static limbus_status advance(trainer *t) {
    const optimiser *o = &t->session.optimiser;
    loss_history *h = t->state.history;
    const int64_t before = o->steps, end = end_of_stage(t, h->count);
    float loss;
    TRY(t->device->take_steps(&t->session, end, &loss));
    if (!isfinite(loss))
        return FAIL(LIMBUS_BAD_ARGUMENT, "training diverged: lower the rate");
    const float taken = (float)(o->steps - before), remembered = min_float((float)(o->steps - t->first_step), 100);
    t->running_loss = mix(t->running_loss, loss, min_float(taken / remembered, 1));
    h->training[0] = before == 0 ? loss : h->training[0];
    h->training[h->count] += loss * taken / (float)(end - end_of_stage(t, h->count - 1));
    return o->steps == end ? finish_entry(t) : LIMBUS_OK;
}

static bool is_over(const trainer *t) {
    const loss_history *h = t->state.history;
    const int patience = t->session.recipe->patience;
    return h->count > t->stages || (patience && h->count - 1 - h->best >= patience);
}

static limbus_status run(trainer *t, training_result *result) {
    session *s = &t->session;
    const training_options *options = &t->options;
    const int batch = s->recipe->batch;
    if (result->history.count == 0)
        TRY(finish_entry(t));
    while (!is_over(t)) {
        TRY(advance(t));
        const int done = (int)s->optimiser.steps * batch, total = is_over(t) ? done : (int)t->steps * batch;
        const bool stop = options->progress && !options->progress(options->listener, done, total, t->running_loss);
        if (options->checkpoint && (stop || seconds_now() - t->saved_at > CHECKPOINT_SECONDS)) {
            TRY(t->device->settle(s));
            TRY(checkpoint_save(options->checkpoint, &t->state));
            t->saved_at = seconds_now();
        }
        if (stop)
            return LIMBUS_OK;
    }
    result->finished = true;
    result->kept = t->state.best_weights ? result->history.best : t->stages;
    if (t->state.best_weights)
        memcpy(s->graph->weights, t->state.best_weights, s->graph->weight_count * sizeof(float));
    return LIMBUS_OK;
}

limbus_status train(const recipe *r, const objective *goal, training_options options, nn_graph *graph,
                    training_result *result) {
    *result = (training_result){0};
    trainer t = {.session = {.recipe = r, .goal = goal, .graph = graph},
                 .options = options,
                 .steps = r->samples / r->batch,
                 .stages = min_int(r->samples / r->batch, STAGES),
                 .saved_at = seconds_now()};
    TRY(descent_on(options.device, &t.device));
    TRY(optimiser_new(graph, r->optimiser, (float)r->weight_decay, &t.session.optimiser));
    t.state = (run_state){r->fingerprint + (options.watched && !r->patience), graph, &t.session.optimiser,
                          &result->history, r->patience ? floats_new(graph->weight_count) : NULL};
    limbus_status status = r->patience && !t.state.best_weights ? FAIL_PLAIN(LIMBUS_NO_MEMORY) : LIMBUS_OK;
    if (!status && options.checkpoint)
        status = checkpoint_resume(options.checkpoint, &t.state);
    t.first_step = t.session.optimiser.steps;
    if (!status)
        status = t.device->open(&t.session);
    if (!status)
        status = run(&t, result);
    t.device->close(&t.session);
    optimiser_free(&t.session.optimiser);
    free(t.state.best_weights);
    return status;
}
