/* Small graphs of random, odd sizes. A seed gives the same graph, to the bit, on every processor. */
#pragma once

#include "base/random.h"
#include "nn/graph.h"

/* From -1 to 1, in steps of 1/1024. */
static inline void fill_exactly(float *values, size_t count, rng *r) {
    for (size_t i = 0; i < count; i++)
        values[i] = (float)(random_below(r, 2049) - 1024) / 1024;
}

static inline nn_window random_window(rng *r, int largest) {
    nn_window w = {.kernel = 1 + random_below(r, largest)};
    w.stride = (int[]){1, 1, 2, 2, 3, 4}[random_below(r, 6)];
    w.pad = random_below(r, 2) ? w.kernel / 2 : random_below(r, w.kernel);
    w.bias = random_below(r, 2);
    return w;
}

static inline int append_random(nn_graph *g, nn_op op, int x, rng *r) {
    const int channels = 1 + random_below(r, 19), block = 1 + random_below(r, 4);
    nn_window w = random_window(r, op == NN_CONV ? 7 : 4);
    if (op == NN_CONV)
        return nn_conv(g, x, channels, w);
    w.pad = min_int(w.pad, w.kernel / 2);
    if (op == NN_CONV_TRANSPOSE)
        return nn_conv_transpose(g, x, 1 + channels / 4, w, random_below(r, w.stride));
    if (op == NN_MAX_POOL || op == NN_AVERAGE_POOL)
        return (op == NN_MAX_POOL ? nn_max_pool : nn_average_pool)(g, x, w);
    if (op == NN_PIXEL_SHUFFLE)
        return nn_pixel_shuffle(g, nn_conv(g, x, block * block * (1 + channels % 3), (nn_window){1, 1, 0, true}),
                                block);
    if (op == NN_UPSAMPLE) {
        const int skip = nn_upsample(g, x);
        return nn_add(g, nn_upsample(g, nn_relu(g, x)), skip);
    }
    return nn_batch_norm(g, nn_concat(g, x, nn_conv(g, x, channels, (nn_window){1, 1, 0, true})), 1e-3f);
}

/* `op`, then perhaps a ReLU, a residual layer, and a convolution, which depends on the ranges noted. */
static inline nn_graph random_graph_around(nn_op op, rng *r) {
    nn_graph g = {0};
    nn_shape in = {.height = 7 + random_below(r, 14)};
    in.width = 7 + random_below(r, 30);
    in.channels = random_below(r, 3) ? 1 + random_below(r, 10) : 1;
    int x = append_random(&g, op, nn_input(&g, in), r);
    if (random_below(r, 2))
        x = nn_relu(&g, x);
    if (!g.status && random_below(r, 3) == 0)
        x = nn_add(&g, x, nn_relu(&g, nn_conv(&g, x, g.nodes[x].shape.channels, (nn_window){3, 1, 1, true})));
    if (random_below(r, 2))
        nn_conv(&g, x, 1 + random_below(r, 3), (nn_window){3, 1, 1, true});
    fill_exactly(g.weights, g.weight_count, r);
    for (const nn_node *node = g.nodes; node < g.nodes + g.count; node++)
        for (size_t i = node->weight_count / 4 * 3; node->op == NN_BATCH_NORM && i < node->weight_count; i++)
            g.weights[node->weights + i] += 1.5f; /* a variance */
    return g;
}
