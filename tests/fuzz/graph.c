/* Few changes to an ONNX file leave a whole graph, so here the bytes choose operators and shapes directly. Any graph
 * must come back from ONNX, and give with the fastest kernels what it gives with the scalar ones. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/maths.h"
#include "base/memory.h"
#include "base/random.h"
#include "nn/onnx.h"
#include "nn/plan.h"

enum { INPUT_BYTES = 3, NODE_BYTES = 6, MOST_NODES = 8, MOST_FLOATS = 8000, MOST_MULTIPLY_ADDS = 200000 };

static void add_node(nn_graph *g, const uint8_t b[NODE_BYTES]) {
    const int last = g->count - 1, other = b[1] % g->count, channels = 1 + b[1] % 70;
    const nn_window window = {1 + b[2] % 5, 1 + b[3] % 3, b[4] % 3, b[5] & 1};
    switch ((nn_op)(b[0] % (NN_DROPOUT + 1))) {
    case NN_INPUT:
    case NN_CONV:
        nn_conv(g, last, channels, window);
        break;
    case NN_BATCH_NORM:
        nn_batch_norm(g, last, 1e-3f);
        break;
    case NN_RELU:
        nn_relu(g, last);
        break;
    case NN_ADD:
        nn_add(g, last, other);
        break;
    case NN_UPSAMPLE:
        nn_upsample(g, last);
        break;
    case NN_PIXEL_SHUFFLE:
        nn_pixel_shuffle(g, last, window.stride);
        break;
    case NN_MAX_POOL:
        nn_max_pool(g, last, window);
        break;
    case NN_AVERAGE_POOL:
        nn_average_pool(g, last, window);
        break;
    case NN_CONCAT:
        nn_concat(g, b[5] & 1 ? last : other, b[5] & 1 ? other : last);
        break;
    case NN_CONV_TRANSPOSE:
        nn_conv_transpose(g, last, channels, window, b[5] / 2 % window.stride);
        break;
    case NN_DROPOUT:
        nn_dropout(g, last, 0.5f);
        break;
    }
}

/* Kernels are scaled so that values stay near 1; batch norm's variances must be positive. */
static void draw_weights(nn_graph *g) {
    rng random = random_stream(1, 0);
    for (const nn_node *node = g->nodes; node < g->nodes + g->count; node++)
        for (size_t i = 0; i < node->weight_count; i++)
            g->weights[node->weights + i] = nn_has_kernel(node)
                                                ? uniform(&random, -1.5f, 1.5f) / sqrtf((float)nn_fan_in(g, node))
                                                : uniform(&random, 0.5f, 1.5f);
}

static void run(const nn_graph *g, bool int8, instruction_set isa, float *output) {
    nn_plan plan;
    if ((int8 ? nn_plan_make_int8 : nn_plan_make)(g, isa, &plan) != LIMBUS_OK)
        abort();
    float *arena = floats_new(plan.arena_floats);
    rng random = random_stream(2, 0);
    for (size_t i = 0; i < nn_size(plan.input); i++)
        arena[i] = uniform(&random, -1, 1);
    memcpy(output, nn_plan_run(&plan, arena), nn_size(plan.output) * sizeof *output);
    free(arena);
    nn_plan_free(&plan);
}

static void check(const nn_graph *g) {
    static float expected[MOST_FLOATS], actual[MOST_FLOATS];
    byte_buffer bytes;
    nn_graph read;
    if (onnx_encode(g, &bytes) || onnx_decode(bytes.data, bytes.size, &read))
        abort();
    const size_t count = nn_size(nn_output_shape(g));
    run(g, false, ISA_SCALAR, expected);
    float largest = 1;
    for (size_t i = 0; i < count; i++)
        largest = max_float(largest, fabsf(expected[i]));
    for (int int8 = 0; int8 < 2; int8++) {
        run(&read, int8, isa_best(), actual);
        for (size_t i = 0; i < count; i++)
            if (!(fabsf(actual[i] - expected[i]) <= (int8 ? 0.25f : 1e-4f) * largest))
                abort();
    }
    nn_graph_free(&read);
    free(bytes.data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < INPUT_BYTES + NODE_BYTES || size > INPUT_BYTES + MOST_NODES * NODE_BYTES)
        return 0;
    nn_graph g = {0};
    nn_input(&g, (nn_shape){1 + data[0] % 12, 1 + data[1] % 40, 1 + data[2] % 20});
    for (size_t at = INPUT_BYTES; at + NODE_BYTES <= size && !g.status; at += NODE_BYTES)
        add_node(&g, data + at);
    if (!g.status && g.tensor_floats <= MOST_FLOATS && nn_multiply_adds(&g) <= MOST_MULTIPLY_ADDS) {
        draw_weights(&g);
        check(&g);
    }
    nn_graph_free(&g);
    return 0;
}
