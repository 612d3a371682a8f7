/* Small graphs, by name, that between them hold every operator at odd sizes. Any back end is tested on these. */
#pragma once

#include "base/random.h"
#include "nn/graph.h"

typedef struct operator_case {
    const char *name;
    nn_shape input;
    /* Appends what is tested after node `x`, which has the input's shape. */
    void (*build)(nn_graph *g, int x, const struct operator_case *c);
    int channels;
    nn_window window;
    int output_pad;
} operator_case;

static inline int case_pointwise(nn_graph *g, int x, int channels) {
    return nn_conv(g, x, channels, (nn_window){1, 1, 0, true});
}

static inline void case_conv(nn_graph *g, int x, const operator_case *c) {
    nn_conv(g, x, c->channels, c->window);
}

static inline void case_conv_transpose(nn_graph *g, int x, const operator_case *c) {
    nn_conv_transpose(g, x, c->channels, c->window, c->output_pad);
}

static inline void case_max_pool(nn_graph *g, int x, const operator_case *c) {
    nn_max_pool(g, x, c->window);
}

static inline void case_average_pool(nn_graph *g, int x, const operator_case *c) {
    nn_average_pool(g, x, c->window);
}

static inline void case_batch_norm(nn_graph *g, int x, const operator_case *c) {
    (void)c;
    nn_batch_norm(g, x, 1e-3f);
}

static inline void case_relu_and_add(nn_graph *g, int x, const operator_case *c) {
    nn_relu(g, nn_add(g, nn_conv(g, nn_relu(g, x), c->input.channels, c->window), x));
}

static inline void case_upsample(nn_graph *g, int x, const operator_case *c) {
    nn_add(g, nn_upsample(g, nn_conv(g, x, c->input.channels, c->window)), x);
}

static inline void case_pixel_shuffle(nn_graph *g, int x, const operator_case *c) {
    nn_pixel_shuffle(g, x, c->window.stride);
}

static inline void case_concat(nn_graph *g, int x, const operator_case *c) {
    nn_concat(g, nn_concat(g, case_pointwise(g, x, c->channels), x), nn_concat(g, x, x));
}

static inline void case_dropout(nn_graph *g, int x, const operator_case *c) {
    (void)c;
    const int first = nn_dropout(g, x, 0.15f);
    nn_add(g, first, nn_dropout(g, x, 0.5f));
}

/* Each operator's gradient is added to another's. */
static inline void case_shared_input(nn_graph *g, int x, const operator_case *c) {
    const int channels = c->input.channels;
    int sum = nn_max_pool(g, x, c->window);
    sum = nn_add(g, sum, nn_average_pool(g, x, c->window));
    sum = nn_add(g, sum, nn_conv_transpose(g, x, channels, c->window, 0));
    sum = nn_add(g, sum, nn_conv(g, x, channels, c->window));
    nn_add(g, sum, nn_batch_norm(g, x, 1e-3f));
}

static inline void case_dense_block(nn_graph *g, int x, const operator_case *c) {
    for (int layer = 0; layer < 3; layer++) {
        const int grown = nn_conv(g, nn_relu(g, nn_batch_norm(g, x, 1e-3f)), c->channels, c->window);
        x = nn_concat(g, x, nn_dropout(g, grown, 0.15f));
    }
    nn_average_pool(g, case_pointwise(g, nn_relu(g, nn_batch_norm(g, x, 1e-3f)), 5), (nn_window){2, 2, 0, false});
}

static inline void case_u_net(nn_graph *g, int x, const operator_case *c) {
    const int skip = nn_relu(g, nn_batch_norm(g, nn_conv(g, x, c->channels, c->window), 1e-3f));
    x = nn_conv(g, nn_max_pool(g, skip, (nn_window){2, 2, 0, false}), 2 * c->channels, c->window);
    x = nn_conv_transpose(g, x, c->channels, (nn_window){2, 2, 0, true}, 0);
    case_pointwise(g, nn_concat(g, skip, nn_relu(g, nn_batch_norm(g, x, 1e-3f))), 2);
}

static const operator_case OPERATOR_CASES[] = {
    {"conv 3x3", {7, 5, 3}, case_conv, 17, {3, 1, 1, true}, 0},
    {"conv 3x3 to one channel", {5, 9, 33}, case_conv, 1, {3, 1, 1, true}, 0},
    {"conv 3x3, a funnel", {4, 32, 38}, case_conv, 6, {3, 1, 1, false}, 0},
    {"conv 5x5, a funnel lower than its kernel", {2, 3, 32}, case_conv, 8, {5, 1, 2, true}, 0},
    {"conv 3x3, narrow and wide", {5, 24, 4}, case_conv, 2, {3, 1, 1, true}, 0},
    {"conv 1x1", {5, 3, 19}, case_conv, 35, {1, 1, 0, false}, 0},
    {"conv 7x7 by 2", {11, 14, 3}, case_conv, 6, {7, 2, 3, false}, 0},
    {"conv 4x4, even", {6, 7, 1}, case_conv, 5, {4, 1, 2, false}, 0},
    {"conv 2x2 by 3", {8, 10, 5}, case_conv, 3, {2, 3, 0, true}, 0},
    {"transposed 2x2 by 2", {3, 5, 7}, case_conv_transpose, 4, {2, 2, 0, true}, 0},
    {"transposed 3x3 by 2, padded", {4, 3, 18}, case_conv_transpose, 19, {3, 2, 1, false}, 1},
    {"transposed 16x16 by 8", {3, 2, 1}, case_conv_transpose, 1, {16, 8, 4, true}, 0},
    {"transposed 2x2 by 3, with gaps", {3, 4, 2}, case_conv_transpose, 3, {2, 3, 1, true}, 2},
    {"max pool 2x2", {7, 6, 5}, case_max_pool, 0, {2, 2, 0, false}, 0},
    {"max pool 3x3 by 2", {9, 8, 19}, case_max_pool, 0, {3, 2, 1, false}, 0},
    {"average pool 2x2", {6, 7, 17}, case_average_pool, 0, {2, 2, 0, false}, 0},
    {"average pool 3x3 by 2", {7, 8, 3}, case_average_pool, 0, {3, 2, 1, false}, 0},
    {"batch norm", {5, 7, 19}, case_batch_norm, 0, {0, 0, 0, false}, 0},
    {"relu and add", {5, 7, 3}, case_relu_and_add, 0, {3, 1, 1, false}, 0},
    {"upsample", {6, 10, 5}, case_upsample, 0, {3, 2, 1, false}, 0},
    {"pixel shuffle", {3, 5, 18}, case_pixel_shuffle, 0, {0, 3, 0, false}, 0},
    {"concat", {5, 3, 3}, case_concat, 18, {0, 0, 0, false}, 0},
    {"dropout", {7, 9, 5}, case_dropout, 0, {0, 0, 0, false}, 0},
    {"shared input", {5, 7, 3}, case_shared_input, 0, {3, 1, 1, false}, 0},
    {"dense block", {7, 6, 5}, case_dense_block, 6, {3, 1, 1, false}, 0},
    {"u-net", {6, 10, 1}, case_u_net, 4, {3, 1, 1, true}, 0},
};

/* With random weights. A 1x1 convolution comes first, so that a wrong input gradient shows in a weight's. */
static inline nn_graph operator_case_graph(const operator_case *c) {
    nn_graph graph = {0};
    c->build(&graph, case_pointwise(&graph, nn_input(&graph, c->input), c->input.channels), c);
    rng random = random_stream(7, 0);
    for (const nn_node *node = graph.nodes; node < graph.nodes + graph.count; node++) {
        const float spread = nn_has_kernel(node) ? 1 / sqrtf((float)nn_fan_in(&graph, node)) : 0.7f;
        for (size_t i = 0; i < node->weight_count; i++) {
            const bool is_variance = node->op == NN_BATCH_NORM && i >= 3 * (size_t)node->shape.channels;
            graph.weights[node->weights + i] = is_variance ? uniform(&random, 0.5f, 2) : spread * bell(&random);
        }
    }
    return graph;
}
