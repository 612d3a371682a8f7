/* Steps go to the GPU in rounds. While it takes one round, all the CPU's threads draw the next. */
#include <omp.h>
#include <stdlib.h>

#include "base/device.h"
#include "base/status.h"
#include "cuda/training.h"
#include "lab/descent.h"
#include "lab/map_loss.h"

enum { SHARDS_PER_THREAD = 4, ROUND_BYTES = 512 << 20 };

typedef struct {
    float *inputs, *labels, *losses;
    int64_t first; /* step */
    int steps;
} round_of_steps;

typedef struct {
    const gpu_training_module *module;
    gpu_learner *learner;
    size_t input_floats, label_floats, output_floats; /* of a shard */
    int shards, most_steps;                           /* in a step; in a round */
    round_of_steps drawn, spare;
    float *outputs, *output_gradients; /* of a step, where the CPU works out the loss */
    int threads;
    shard painters[]; /* one for each thread */
} feeder;

static limbus_status round_new(const feeder *f, round_of_steps *round) {
    const size_t shards = (size_t)f->most_steps * f->shards;
    TRY(gpu_status(f->module->host_floats(f->learner, shards * f->input_floats, &round->inputs)));
    TRY(gpu_status(f->module->host_floats(f->learner, shards * f->label_floats, &round->labels)));
    return gpu_status(f->module->host_floats(f->learner, f->most_steps, &round->losses));
}

static limbus_status open_feeder(session *s) {
    const recipe *r = s->recipe;
    const void *module;
    TRY(device_module("cuda", GPU_TRAINING_MODULE, &module));
    const int threads = omp_get_max_threads();
    feeder *f = s->device_state = calloc(1, sizeof *f + threads * sizeof(shard));
    if (!f)
        return FAIL_PLAIN(LIMBUS_NO_MEMORY);
    *f = (feeder){.module = module,
                  .input_floats = r->shard * nn_size(s->graph->nodes[0].shape),
                  .label_floats = r->shard * s->goal->label_floats,
                  .output_floats = r->shard * nn_size(nn_output_shape(s->graph)),
                  .shards = r->batch / r->shard,
                  .threads = threads};
    const size_t step_bytes = f->shards * (f->input_floats + f->label_floats) * sizeof(float);
    f->most_steps = max_int(min_int(SHARDS_PER_THREAD * threads / f->shards, (int)(ROUND_BYTES / step_bytes)), 1);
    for (int i = 0; i < threads; i++)
        TRY(shard_new(s, &f->painters[i]));
    const gpu_learner_settings settings = {r->batch, r->optimiser, s->goal->loss == class_loss, false};
    TRY(gpu_status(f->module->open(s->graph, s->optimiser.moments, settings, &f->learner)));
    TRY(gpu_status(f->module->host_floats(f->learner, f->shards * f->output_floats, &f->outputs)));
    TRY(gpu_status(f->module->host_floats(f->learner, f->shards * f->output_floats, &f->output_gradients)));
    TRY(round_new(f, &f->drawn));
    return round_new(f, &f->spare);
}

static void close_feeder(session *s) {
    feeder *f = s->device_state;
    if (!f)
        return;
    f->module->close(f->learner);
    for (int i = 0; i < f->threads; i++)
        shard_free(&f->painters[i]);
    free(f);
}

/* Shard `index` of a round, with this thread's canvases. */
static shard shard_in(const feeder *f, const round_of_steps *round, int index) {
    shard samples = f->painters[omp_get_thread_num()];
    samples.inputs = round->inputs + index * f->input_floats;
    samples.labels = round->labels + index * f->label_floats;
    return samples;
}

static void draw_round(const session *s, int64_t first, int64_t last, round_of_steps *round) {
    const feeder *f = s->device_state;
    round->first = first;
    round->steps = min_int((int)(last - first), f->most_steps);
#pragma omp parallel for schedule(dynamic) num_threads(f->threads)
    for (int i = 0; i < round->steps * f->shards; i++) {
        shard samples = shard_in(f, round, i);
        draw_shard(s, first + i / f->shards, i % f->shards, &samples);
    }
}

/* For a loss that only the CPU has, which is the encoder's. */
static limbus_status step_through_cpu(const session *s, int index, gpu_step step) {
    const feeder *f = s->device_state;
    TRY(gpu_status(f->module->forward(f->learner, step.inputs, step.seed, f->outputs)));
    const float share = 1 / (float)f->shards;
    float loss = 0;
#pragma omp parallel for reduction(+ : loss) num_threads(f->threads)
    for (int i = 0; i < f->shards; i++) {
        const shard samples = shard_in(f, &f->drawn, index * f->shards + i);
        float *gradients = f->output_gradients + i * f->output_floats;
        loss += share * s->goal->loss(&samples, f->outputs + i * f->output_floats, gradients);
        for (size_t k = 0; k < f->output_floats; k++)
            gradients[k] *= share;
    }
    *step.loss = loss;
    TRY(gpu_status(f->module->backward(f->learner, f->output_gradients, NULL)));
    return gpu_status(f->module->update(f->learner, step.sizes));
}

static limbus_status queue_step(const session *s, int index) {
    const feeder *f = s->device_state;
    const optimiser *o = &s->optimiser;
    const int64_t number = f->drawn.first + index;
    const shard first = shard_in(f, &f->drawn, index * f->shards);
    const gpu_step step = {first.inputs, first.labels, &f->drawn.losses[index], dropout_seed(s->recipe, number, 0),
                           step_sizes_at(o->kind, o->weight_decay, number + 1, rate_at(s->recipe, number))};
    if (s->goal->loss == map_loss || s->goal->loss == class_loss)
        return gpu_status(f->module->queue_step(f->learner, step));
    return step_through_cpu(s, index, step);
}

static limbus_status take_round(session *s, int64_t last, float *loss) {
    feeder *f = s->device_state;
    if (f->drawn.steps == 0)
        draw_round(s, s->optimiser.steps, last, &f->drawn);
    const round_of_steps taken = f->drawn;
    for (int i = 0; i < taken.steps; i++)
        TRY(queue_step(s, i));
    s->optimiser.steps += taken.steps;
    f->drawn = f->spare;
    f->spare = taken;
    draw_round(s, s->optimiser.steps, last, &f->drawn);
    TRY(gpu_status(f->module->wait(f->learner)));
    *loss = 0;
    for (int i = 0; i < taken.steps; i++)
        *loss += taken.losses[i] / (float)taken.steps;
    return LIMBUS_OK;
}

static limbus_status fetch_state(session *s) {
    const feeder *f = s->device_state;
    return gpu_status(f->module->fetch(f->learner, s->graph->weights, s->optimiser.moments));
}

const descent GPU_DESCENT = {open_feeder, take_round, fetch_state, close_feeder};
