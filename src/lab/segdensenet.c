#include "lab/segdensenet.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/maths.h"
#include "base/status.h"
#include "lab/architectures.h"
#include "lab/safetensors.h"

enum { SIDE = 224, BLOCKS = 4, STEM_CHANNELS = 64, GROWTH = 32, BOTTLENECK = 4 * GROWTH, NAME_SIZE = 64 };

typedef struct {
    nn_graph *graph;
    char scope[NAME_SIZE / 2 + 16]; /* of the layers being added */
    char (*names)[NAME_SIZE];       /* of each node in the ImageNet file; empty if it is not there */
} builder;

static int named(builder *b, const char *name, int node) {
    if (node != NN_NONE)
        snprintf(b->names[node], NAME_SIZE, "%s%.8s", b->scope, name);
    return node;
}

static int norm_relu(builder *b, const char *name, int x) {
    return nn_relu(b->graph, named(b, name, nn_batch_norm(b->graph, x, 1e-5f)));
}

static int conv(builder *b, const char *name, int x, int channels, int kernel, int stride) {
    return named(b, name, nn_conv(b->graph, x, channels, (nn_window){kernel, stride, kernel / 2, false}));
}

static int enlarge(nn_graph *graph, int map, int factor, bool bias) {
    return nn_conv_transpose(graph, map, 1, (nn_window){2 * factor, factor, factor / 2, bias}, 0);
}

/* A block's output is taken after the batch norm and ReLU that follow it in DenseNet. */
static void add_layers(builder *b) {
    static const int LAYERS[BLOCKS] = {6, 12, 24, 16};
    nn_graph *graph = b->graph;
    int channels = STEM_CHANNELS, fused = NN_NONE;
    int x = norm_relu(b, "norm0", conv(b, "conv0", nn_input(graph, (nn_shape){SIDE, SIDE, 3}), channels, 7, 2));
    x = nn_max_pool(graph, x, (nn_window){3, 2, 1, false});
    for (int block = 0; block < BLOCKS; block++) {
        for (int layer = 0; layer < LAYERS[block]; layer++, channels += GROWTH) {
            snprintf(b->scope, sizeof b->scope, "denseblock%d.denselayer%d.", block + 1, layer + 1);
            const int narrow = conv(b, "conv1", norm_relu(b, "norm1", x), BOTTLENECK, 1, 1);
            x = nn_concat(graph, x, conv(b, "conv2", norm_relu(b, "norm2", narrow), GROWTH, 3, 1));
        }
        const bool is_last = block + 1 == BLOCKS;
        b->scope[0] = '\0';
        if (!is_last)
            snprintf(b->scope, sizeof b->scope, "transition%d.", block + 1);
        x = norm_relu(b, is_last ? "norm5" : "norm", x);
        const int map = nn_conv(graph, x, 1, (nn_window){3, 1, 1, true});
        fused = block == 0 ? map : nn_add(graph, fused, enlarge(graph, map, 1 << block, false));
        if (!is_last)
            x = nn_average_pool(graph, conv(b, "conv", x, channels /= 2, 1, 1), (nn_window){2, 2, 0, false});
    }
    enlarge(graph, fused, 4, true);
}

/* The maps start near zero, so that early gradients do not wreck the features; the enlargements start bilinear. */
static void start_heads(nn_graph *graph) {
    for (const nn_node *node = graph->nodes; node < graph->nodes + graph->count; node++) {
        float *weights = graph->weights + node->weights;
        const int side = node->window.kernel;
        const float middle = (float)(side - 1) / 2, reach = (float)node->window.stride;
        for (int row = 0; node->op == NN_CONV_TRANSPOSE && row < side; row++)
            for (int column = 0; column < side; column++)
                *weights++ = (1 - fabsf((float)row - middle) / reach) * (1 - fabsf((float)column - middle) / reach);
        for (size_t i = 0; node->op == NN_CONV && node->shape.channels == 1 && i < node->weight_count; i++)
            weights[i] *= 0.1f;
    }
}

static limbus_status import_node(const safetensors *tensors, const char *layer, nn_graph *graph, int index) {
    static const char *const PARTS[] = {"weight", "bias", "running_mean", "running_var"};
    const nn_node *node = &graph->nodes[index];
    const int channels = node->shape.channels, side = node->window.kernel;
    const int dimensions[] = {channels, graph->nodes[node->input].shape.channels, side, side};
    const bool is_conv = node->op == NN_CONV;
    for (int part = 0; part < (is_conv ? 1 : COUNT(PARTS)); part++) {
        char name[2 * NAME_SIZE];
        snprintf(name, sizeof name, "features.%s.%s", layer, PARTS[part]);
        stored_numbers numbers;
        TRY(safetensors_find(tensors, name, dimensions, is_conv ? 4 : 1, &numbers));
        if (is_conv)
            nn_import_kernel(graph, index, numbers);
        for (int c = 0; !is_conv && c < channels; c++)
            graph->weights[node->weights + part * channels + c] = stored_number(numbers, c);
    }
    return LIMBUS_OK;
}

static limbus_status import_imagenet(const builder *b, const char *path) {
    byte_buffer file;
    safetensors tensors = {0};
    limbus_status status = file_read(path, SAFETENSORS_MAX_BYTES, &file);
    if (!status)
        status = safetensors_parse(file, &tensors);
    for (int i = 0; !status && i < b->graph->count; i++)
        if (b->names[i][0])
            status = import_node(&tensors, b->names[i], b->graph, i);
    json_decref(tensors.header);
    free(file.data);
    return status ? FAIL(status, "%s, for DenseNet-121's ImageNet weights: %s", path, limbus_last_error()) : LIMBUS_OK;
}

limbus_status build_segdensenet(const char *imagenet, uint64_t seed, nn_graph *graph) {
    builder b = {.graph = graph, .names = calloc(NN_MAX_NODES, NAME_SIZE)};
    if (!b.names)
        return FAIL_PLAIN(LIMBUS_NO_MEMORY);
    add_layers(&b);
    limbus_status status = graph->status;
    if (!status) {
        randomise_weights(graph, seed);
        start_heads(graph);
    }
    if (!status && imagenet)
        status = import_imagenet(&b, imagenet);
    free(b.names);
    return status;
}
