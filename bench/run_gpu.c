/* Times a model on the GPU, for gpu.py. Prints the seconds of one run, or of one training step.
 *
 *   run-gpu run MODEL SAMPLES
 *   run-gpu train MODEL SAMPLES */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/status.h"
#include "cuda/training.h"
#include "iris/gpu.h"
#include "iris/models.h"
#include "lab/map_loss.h"

enum { STEPS = 50 };

static void must(limbus_status status) {
    if (status) {
        fprintf(stderr, "%s\n", limbus_last_error());
        exit(2);
    }
}

static float *randomised(float *values, size_t count) {
    must(values ? LIMBUS_OK : FAIL_PLAIN(LIMBUS_NO_MEMORY));
    rng random = random_stream(1, 0);
    for (size_t i = 0; i < count; i++)
        values[i] = uniform(&random, 0, 1);
    return values;
}

static double time_run(const nn_graph *graph, int samples) {
    const model_role any = ROLE_SEGMENTER;
    gpu_engine gpu = {0};
    double seconds;
    must(gpu_engine_open("cuda", &gpu));
    must(gpu_engine_add(&gpu, any, graph));
    must(gpu_time_network(&gpu, any, graph->nodes[0].shape, nn_output_shape(graph), samples, &seconds));
    gpu_engine_close(&gpu);
    return seconds;
}

/* With AdamW, and each batch copied from the host. */
static double time_step(const nn_graph *graph, int samples) {
    const void *module;
    must(device_module("cuda", GPU_TRAINING_MODULE, &module));
    const gpu_training_module *gpu = module;
    const size_t in = samples * nn_size(graph->nodes[0].shape);
    const size_t floats = 1 + in + samples * map_label_floats(nn_output_shape(graph));
    float *moments = randomised(floats_new(2 * graph->weight_count), 0), *host;
    gpu_learner *learner;
    must(gpu_status(gpu->open(graph, moments, (gpu_learner_settings){.samples = samples}, &learner)));
    must(gpu_status(gpu->host_floats(learner, floats, &host)));
    gpu_step step = {.inputs = randomised(host, floats), .labels = host + in, .loss = host + floats - 1};
    double start = 0;
    for (int round = 0; round < 2; round++) { /* the first warms up */
        start = seconds_now();
        for (int i = 1; i <= STEPS; i++) {
            step.sizes = step_sizes_at(OPTIMISER_ADAMW, 0.03f, round * STEPS + i, 1e-4f);
            must(gpu_status(gpu->queue_step(learner, step)));
        }
        must(gpu_status(gpu->wait(learner)));
    }
    const double seconds = (seconds_now() - start) / STEPS;
    gpu->close(learner);
    free(moments);
    return seconds;
}

int main(int argc, char **argv) {
    const int samples = argc == 4 ? (int)strtol(argv[3], NULL, 10) : 0;
    must(samples > 0 ? LIMBUS_OK : FAIL(LIMBUS_BAD_ARGUMENT, "usage: run-gpu run|train MODEL SAMPLES"));
    nn_graph graph;
    must(model_load(NULL, argv[2], &graph, NULL));
    printf("%g\n", strcmp(argv[1], "train") == 0 ? time_step(&graph, samples) : time_run(&graph, samples));
    nn_graph_free(&graph);
    return 0;
}
