#include "lab/trainer.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/status.h"
#include "image/image.h"
#include "lab/checkpoint.h"
#include "lab/tape.h"
#include "nn/cpu/layers.h"
#include "nn/plan.h"

enum { CHECKPOINT_SECONDS = 30, VALIDATION_SAMPLES = 1024, PREVIEW_WIDTH = 1536, PREVIEW_HEIGHT = 1024 };

typedef struct {
    tape tape;
    shard shard;
    float loss;
} worker;

typedef struct {
    const recipe *recipe;
    const objective *goal;
    nn_graph *graph;
    worker *workers; /* one for each shard of a batch */
    int worker_count;
    optimiser optimiser;
} session;

static limbus_status session_open(const recipe *r, const objective *goal, nn_graph *graph, session *s) {
    *s = (session){r, goal, graph, calloc(r->batch / r->shard, sizeof(worker)), 0, {0}};
    if (!s->workers)
        return FAIL_PLAIN(LIMBUS_NO_MEMORY);
    while (s->worker_count < r->batch / r->shard) {
        worker *w = &s->workers[s->worker_count++];
        TRY(tape_new(graph, r->shard, isa_best(), &w->tape));
        w->shard = (shard){r->shard,
                           graph->nodes[0].shape,
                           nn_output_shape(graph),
                           w->tape.values[0],
                           floats_new(r->shard * goal->label_floats),
                           {0},
                           {0}};
        if (!w->shard.labels)
            return FAIL_PLAIN(LIMBUS_NO_MEMORY);
        TRY(canvas_new(w->shard.input.width, w->shard.input.height, &w->shard.canvas));
        TRY(canvas_new(w->shard.input.width, w->shard.input.height, &w->shard.patch));
    }
    return optimiser_new(graph, r->optimiser, (float)r->weight_decay, &s->optimiser);
}

static void session_close(session *s) {
    for (worker *w = s->workers; w < s->workers + s->worker_count; w++) {
        tape_free(&w->tape);
        free(w->shard.labels);
        canvas_free(&w->shard.canvas);
        canvas_free(&w->shard.patch);
    }
    free(s->workers);
    optimiser_free(&s->optimiser);
}

/* A short warm-up, then a straight line down to zero. */
static float rate_at(const recipe *r, int64_t step) {
    const float done = ((float)step + 0.5f) * (float)r->batch / (float)r->samples;
    return (float)r->rate * min_float(done / 0.02f, 1 - done);
}

static float take_step(session *s) {
    const int last = s->graph->count - 1;
    const int64_t step = s->optimiser.steps;
#pragma omp parallel for schedule(dynamic)
    for (int i = 0; i < s->worker_count; i++) {
        worker *w = &s->workers[i];
        rng random = random_stream(s->recipe->seed, step * s->worker_count + i);
        s->goal->draw(s->goal->data, false, &random, &w->shard);
        tape_forward(&w->tape);
        w->loss = s->goal->loss(&w->shard, w->tape.values[last], w->tape.gradients[last]);
        tape_backward(&w->tape);
    }
    float *gradients = s->workers[0].tape.weight_gradients, loss = s->workers[0].loss;
    for (int i = 1; i < s->worker_count; i++) {
        nn_run_add(gradients, s->workers[i].tape.weight_gradients, s->graph->weight_count, gradients);
        loss += s->workers[i].loss;
    }
    const float share = 1 / (float)s->worker_count;
    for (size_t i = 0; i < s->graph->weight_count; i++)
        gradients[i] *= share;
    optimiser_step(&s->optimiser, s->graph, gradients, rate_at(s->recipe, step));
    return loss * share;
}

/* The loss of the network as it will be run, on held-out examples; always the same ones. */
static limbus_status validate(session *s, float *loss) {
    nn_plan plan;
    TRY(nn_plan_make(s->graph, isa_best(), &plan));
    float *arena = floats_new(plan.arena_floats);
    worker *w = s->workers;
    const size_t in = nn_size(plan.input), out = nn_size(plan.output);
    const int last = s->graph->count - 1;
    const int rounds = max_int(min_int(VALIDATION_SAMPLES, s->recipe->samples / 4) / w->shard.count, 1);
    *loss = 0;
    for (int round = 0; arena && round < rounds; round++) {
        rng random = random_stream(UINT64_MAX, round);
        s->goal->draw(s->goal->data, true, &random, &w->shard);
        for (int i = 0; i < w->shard.count; i++) {
            memcpy(arena, w->shard.inputs + i * in, in * sizeof(float));
            memcpy(w->tape.values[last] + i * out, nn_plan_run(&plan, arena), out * sizeof(float));
        }
        *loss += s->goal->loss(&w->shard, w->tape.values[last], w->tape.gradients[last]) / (float)rounds;
    }
    const limbus_status status = arena ? LIMBUS_OK : FAIL_PLAIN(LIMBUS_NO_MEMORY);
    free(arena);
    nn_plan_free(&plan);
    return status;
}

static limbus_status run(session *s, training_options options, training_result *result) {
    const recipe *r = s->recipe;
    const int steps = r->samples / r->batch;
    if (options.checkpoint)
        TRY(checkpoint_resume(options.checkpoint, r->fingerprint, s->graph, &s->optimiser));
    double saved = seconds_now();
    for (int taken = 1; s->optimiser.steps < steps; taken++) {
        const float loss = take_step(s);
        if (!isfinite(loss))
            return FAIL(LIMBUS_BAD_ARGUMENT, "training diverged: lower the recipe's rate");
        result->training_loss = mix(result->training_loss, loss, max_float(1 / (float)taken, 0.01f));
        const bool stop = options.progress && !options.progress(options.listener, (int)s->optimiser.steps * r->batch,
                                                                steps * r->batch, result->training_loss);
        if (options.checkpoint && (stop || seconds_now() - saved > CHECKPOINT_SECONDS)) {
            TRY(checkpoint_save(options.checkpoint, r->fingerprint, s->graph, &s->optimiser));
            saved = seconds_now();
        }
        if (stop)
            return LIMBUS_OK;
    }
    result->finished = true;
    return validate(s, &result->validation_loss);
}

limbus_status train(const recipe *r, const objective *goal, training_options options, nn_graph *graph,
                    training_result *result) {
    *result = (training_result){0};
    session s;
    limbus_status status = session_open(r, goal, graph, &s);
    if (!status)
        status = run(&s, options, result);
    session_close(&s);
    return status;
}

static void fill_preview(const session *s, const limbus_image *sheet) {
    shard *samples = &s->workers[0].shard;
    const nn_shape in = samples->input;
    const int across = sheet->width / in.width;
    rng random = random_stream(s->recipe->seed, 0);
    for (int tile = 0; tile < across * (sheet->height / in.height); tile++) {
        if (tile % samples->count == 0)
            s->goal->draw(s->goal->data, false, &random, samples);
        const float *input = samples->inputs + tile % samples->count * nn_size(in);
        for (int i = 0; i < samples->canvas.size; i++)
            samples->canvas.grey[i] = 0.5f + 0.2f * input[i];
        uint8_t *corner = image_row(sheet, tile / across * in.height) + tile % across * in.width;
        canvas_export(&samples->canvas, samples->canvas.grey,
                      &(limbus_image){corner, in.width, in.height, sheet->stride});
    }
}

limbus_status preview_samples(const recipe *r, const objective *goal, const nn_graph *graph, const char *path) {
    session s;
    nn_graph unchanged = *graph;
    limbus_image sheet = {0};
    limbus_status status = session_open(r, goal, &unchanged, &s);
    if (!status)
        status = image_new(PREVIEW_WIDTH, PREVIEW_HEIGHT, &sheet);
    if (!status) {
        fill_preview(&s, &sheet);
        status = image_write_png(&sheet, path);
    }
    limbus_image_free(&sheet);
    session_close(&s);
    return status;
}
