#include "lab/architectures.h"

#include "base/random.h"
#include "base/status.h"
#include "iris/models.h"
#include "iris/networks.h"

static const nn_window POINTWISE = {1, 1, 0, false}, HEAD = {1, 1, 0, true};
static const nn_window SAME = {3, 1, 1, false}, HALVING = {3, 2, 1, false};

static int conv_norm_relu(nn_graph *graph, int input, int channels, nn_window window) {
    return nn_relu(graph, nn_batch_norm(graph, nn_conv(graph, input, channels, window), 1e-5f));
}

/* Level k works at 1 / 2^(k + 1) of the input's size. The way up ends at level `finest`, and a pixel shuffle does
 * the rest: convolutions at full size would cost more than all the others. */
static void build_unet(const recipe *r, nn_shape input, int maps, int finest, nn_graph *graph) {
    int skips[MAX_LEVELS] = {0};
    int x = skips[0] = conv_norm_relu(graph, nn_input(graph, input), r->channels[0], (nn_window){5, 2, 2, false});
    for (int level = 1; level < r->levels; level++) {
        x = conv_norm_relu(graph, x, r->channels[level], HALVING);
        x = skips[level] = conv_norm_relu(graph, x, r->channels[level], SAME);
    }
    finest = min_int(finest, r->levels - 1);
    for (int level = r->levels - 2; level >= finest; level--) {
        x = nn_add(graph, nn_upsample(graph, nn_conv(graph, x, r->channels[level], POINTWISE)), skips[level]);
        x = conv_norm_relu(graph, x, r->channels[level], SAME);
    }
    const int block = 2 << finest;
    nn_pixel_shuffle(graph, nn_conv(graph, x, maps * block * block, HEAD), block);
}

/* One step down to cells, then residual 3x3 layers. The last batch norm keeps each bit near an even split. */
static void build_encoder(const recipe *r, nn_graph *graph) {
    int x = nn_input(graph, (nn_shape){SHEET_ROWS, ENCODER_COLUMNS, 1});
    x = conv_norm_relu(graph, x, r->channels[0], (nn_window){2 * CELL_SIDE, CELL_SIDE, CELL_SIDE / 2, false});
    for (int level = 1; level < r->levels; level++) {
        const int y = conv_norm_relu(graph, x, r->channels[level], SAME);
        x = r->channels[level] == r->channels[level - 1] ? nn_add(graph, x, y) : y;
    }
    nn_batch_norm(graph, nn_conv(graph, x, CODE_PLANES, SAME), 1e-5f);
}

static void build_filter_bank(const recipe *r, nn_graph *graph) {
    nn_conv(graph, nn_input(graph, (nn_shape){SHEET_ROWS, ENCODER_COLUMNS, 1}), r->channels[0],
            (nn_window){ICA_SIDE, CELL_SIDE, (ICA_SIDE - CELL_SIDE + 1) / 2, false});
}

void randomise_weights(nn_graph *graph, uint64_t seed) {
    for (int i = 0; i < graph->count; i++) {
        const nn_node *node = &graph->nodes[i];
        const int channels = node->shape.channels;
        float *weights = graph->weights + node->weights;
        rng random = random_stream(~seed, i);
        if (node->op == NN_CONV) {
            const int fan_in = nn_fan_in(graph, node);
            for (int k = 0; k < fan_in * channels; k++)
                weights[k] = bell(&random) * sqrtf(2 / (float)fan_in);
        } else if (node->op == NN_BATCH_NORM) {
            for (int c = 0; c < channels; c++)
                weights[c] = weights[3 * channels + c] = 1;
        }
    }
}

static limbus_status build_afresh(const recipe *r, nn_graph *graph) {
    *graph = (nn_graph){0};
    if (r->task == TASK_FINDER)
        build_unet(r, (nn_shape){FINDER_HEIGHT, FINDER_WIDTH, 1}, FINDER_MAPS, 1, graph);
    else if (r->task == TASK_LOCATOR)
        build_unet(r, (nn_shape){LOCATOR_HEIGHT, LOCATOR_WIDTH, 1}, 1, 1, graph);
    else if (r->task == TASK_SEGMENTER)
        build_unet(r, (nn_shape){SEGMENTER_SIDE, SEGMENTER_SIDE, 1}, MAP_COUNT, 0, graph);
    else if (r->task == TASK_ENCODER)
        build_encoder(r, graph);
    else
        build_filter_bank(r, graph);
    const limbus_status status = graph->status;
    if (status)
        nn_graph_free(graph);
    else
        randomise_weights(graph, r->seed);
    return status;
}

limbus_status build_network(const recipe *r, nn_graph *graph) {
    if (!r->start_from)
        return build_afresh(r, graph);
    TRY(model_load(r->model_set, r->start_from, graph, NULL));
    nn_graph pattern; /* the smallest network for the task shows the shapes that it needs */
    limbus_status status = build_afresh(&(recipe){.task = r->task, .channels = {1}, .levels = 1}, &pattern);
    if (!status && (!nn_same_shape(graph->nodes[0].shape, pattern.nodes[0].shape) ||
                    !nn_same_shape(nn_output_shape(graph), nn_output_shape(&pattern))))
        status = FAIL(LIMBUS_BAD_MODEL, "%s has the wrong input or output for the recipe's task", r->start_from);
    nn_graph_free(&pattern);
    if (status)
        nn_graph_free(graph);
    return status;
}
