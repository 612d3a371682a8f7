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
static limbus_status validate(const session *s, float *loss) {
    nn_plan plan;
    TRY(nn_plan_make(s->graph, isa_best(), &plan));
    const double affordable = fmin(VALIDATION_MULTIPLY_ADDS / (double)nn_multiply_adds(s->graph), VALIDATION_SAMPLES);
    const int rounds = max_int(min_int((int)affordable, s->recipe->samples / 4) / s->recipe->shard, 1);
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

static limbus_status run(session *s, const descent *device, training_options options, training_result *result) {
    const recipe *r = s->recipe;
    const int64_t first = s->optimiser.steps, steps = r->samples / r->batch;
    double saved = seconds_now();
    while (s->optimiser.steps < steps) {
        const int64_t before = s->optimiser.steps;
        float loss;
        TRY(device->take_steps(s, steps, &loss));
        if (!isfinite(loss))
            return FAIL(LIMBUS_BAD_ARGUMENT, "training diverged: lower the recipe's rate");
        const float taken = (float)(s->optimiser.steps - before), remembered = (float)(s->optimiser.steps - first);
        result->training_loss = mix(result->training_loss, loss, min_float(taken / min_float(remembered, 100), 1));
        const bool stop = options.progress && !options.progress(options.listener, (int)s->optimiser.steps * r->batch,
                                                                (int)steps * r->batch, result->training_loss);
        if (options.checkpoint && (stop || seconds_now() - saved > CHECKPOINT_SECONDS)) {
            TRY(device->settle(s));
            TRY(checkpoint_save(options.checkpoint, r->fingerprint, s->graph, &s->optimiser));
            saved = seconds_now();
        }
        if (stop)
            return LIMBUS_OK;
    }
    result->finished = true;
    TRY(device->settle(s));
    return validate(s, &result->validation_loss);
}

limbus_status train(const recipe *r, const objective *goal, training_options options, nn_graph *graph,
                    training_result *result) {
    *result = (training_result){0};
    const descent *device;
    TRY(descent_on(options.device, &device));
    session s = {.recipe = r, .goal = goal, .graph = graph};
    TRY(optimiser_new(graph, r->optimiser, (float)r->weight_decay, &s.optimiser));
    limbus_status status =
        options.checkpoint ? checkpoint_resume(options.checkpoint, r->fingerprint, graph, &s.optimiser) : LIMBUS_OK;
    if (!status)
        status = device->open(&s);
    if (!status)
        status = run(&s, device, options, result);
    device->close(&s);
    optimiser_free(&s.optimiser);
    return status;
}
