#include "lab/descent.h"

#include <stdlib.h>

#include "base/device.h"
#include "base/memory.h"
#include "base/status.h"
#include "cuda/training.h"

limbus_status descent_on(const char *device, const descent **chosen) {
    const void *module;
    TRY(device_module(device, GPU_TRAINING_MODULE, &module));
    *chosen = module ? &GPU_DESCENT : &CPU_DESCENT;
    return LIMBUS_OK;
}

limbus_status shard_new(const session *s, shard *samples) {
    const nn_shape input = s->graph->nodes[0].shape;
    const int count = s->recipe->shard;
    *samples = (shard){.count = count,
                       .input = input,
                       .output = nn_output_shape(s->graph),
                       .inputs = floats_new(count * nn_size(input)),
                       .labels = floats_new(count * s->goal->label_floats)};
    if (!samples->inputs || !samples->labels)
        return FAIL_PLAIN(LIMBUS_NO_MEMORY);
    TRY(canvas_new(input.width, input.height, &samples->canvas));
    return canvas_new(input.width, input.height, &samples->patch);
}

void shard_free(shard *samples) {
    free(samples->inputs);
    free(samples->labels);
    canvas_free(&samples->canvas);
    canvas_free(&samples->patch);
}

static int64_t shard_number(const recipe *r, int64_t step, int index) {
    return step * (r->batch / r->shard) + index;
}

void draw_shard(const session *s, int64_t step, int index, shard *samples) {
    rng random = random_stream(s->recipe->seed, shard_number(s->recipe, step, index));
    s->goal->draw(s->goal->data, false, &random, samples);
}

/* A short warm-up, then a straight line down to zero. */
float rate_at(const recipe *r, int64_t step) {
    const float done = ((float)step + 0.5f) * (float)r->batch / (float)r->samples;
    return (float)r->rate * min_float(done / 0.02f, 1 - done);
}

uint32_t dropout_seed(const recipe *r, int64_t step, int index) {
    return (uint32_t)(shard_number(r, step, index) + ((int64_t)r->seed << 24));
}
