#include "lab/architectures.h"

#include "base/random.h"
#include "base/status.h"
#include "iris/models.h"
#include "iris/networks.h"
#include "lab/segdensenet.h"

static const nn_window POINTWISE = {1, 1, 0, false}, HEAD = {1, 1, 0, true};
static const nn_window SAME = {3, 1, 1, false}, HALVING = {3, 2, 1, false};
static const nn_window BIASED = {3, 1, 1, true}, POOL = {2, 2, 0, false};
static const nn_shape PAPER_VIEW = {240, 320, 1};

static int norm_relu(nn_graph *graph, int input) {
    return nn_relu(graph, nn_batch_norm(graph, input, 1e-5f));
}

static int conv_norm_relu(nn_graph *graph, int input, int channels, nn_window window) {
    return norm_relu(graph, nn_conv(graph, input, channels, window));
}

/* CCNet and its kin: level k has 4 * 2^k channels. Bit k of `thinned` takes its second convolution on the way up out.
 */
static void build_ccnet(nn_shape input, int levels, unsigned thinned, nn_graph *graph) {
    int skips[MAX_LEVELS], x = nn_input(graph, input);
    for (int level = 0; level < levels; level++) {
        x = conv_norm_relu(graph, level ? nn_max_pool(graph, x, POOL) : x, 4 << level, BIASED);
        x = skips[level] = conv_norm_relu(graph, x, 4 << level, BIASED);
    }
    for (int level = levels - 2; level >= 0; level--) {
        x = norm_relu(graph, nn_conv_transpose(graph, x, 4 << level, (nn_window){2, 2, 0, true}, 0));
        x = conv_norm_relu(graph, nn_concat(graph, skips[level], x), 4 << level, BIASED);
        if (!(thinned >> level & 1))
            x = conv_norm_relu(graph, x, 4 << level, BIASED);
    }
    nn_conv(graph, x, 2, HEAD);
}

enum {
    DENSE_STEM = 48,
    DENSE_STEPS = 4,
    DENSE_LAYERS = 3,
    DENSE_GROWTH = 6,
    DENSE_GROWN = DENSE_LAYERS * DENSE_GROWTH
};

/* Gives the input with the new channels after it or, if `only_new`, just those. */
static int dense_block(nn_graph *graph, int x, bool only_new) {
    int grown = NN_NONE;
    for (int layer = 0; layer < DENSE_LAYERS; layer++) {
        const int added = nn_dropout(graph, nn_conv(graph, norm_relu(graph, x), DENSE_GROWTH, SAME), 0.15f);
        if (only_new)
            grown = layer ? nn_concat(graph, grown, added) : added;
        if (!only_new || layer + 1 < DENSE_LAYERS)
            x = nn_concat(graph, x, added);
    }
    return only_new ? grown : x;
}

static void build_densenet10(nn_graph *graph) {
    int skips[DENSE_STEPS];
    int x = nn_conv(graph, nn_input(graph, (nn_shape){PAPER_VIEW.height, PAPER_VIEW.width, 3}), DENSE_STEM, SAME);
    for (int step = 0; step < DENSE_STEPS; step++) {
        skips[step] = dense_block(graph, x, false);
        x = nn_conv(graph, norm_relu(graph, skips[step]), DENSE_STEM + (step + 1) * DENSE_GROWN, POINTWISE);
        x = nn_max_pool(graph, x, POOL);
    }
    x = dense_block(graph, x, true);
    for (int step = DENSE_STEPS - 1; step >= 0; step--)
        x = dense_block(graph, nn_concat(graph, skips[step], nn_conv_transpose(graph, x, DENSE_GROWN, HALVING, 1)),
                        step > 0);
    nn_conv(graph, x, CLASS_COUNT, HEAD);
}

/* With a level fewer than CCNet it would see only part of an iris, so it segments at half the size. */
static void build_unet_xxs(training_task task, nn_graph *graph) {
    const int shrink = task == TASK_FINDER ? 1 : 2;
    build_ccnet((nn_shape){PAPER_VIEW.height / shrink, PAPER_VIEW.width / shrink, 1}, 4, 1 << 0 | 1 << 2, graph);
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
        if (nn_has_kernel(node)) {
            const int fan_in = nn_fan_in(graph, node);
            const int spread =
                node->op == NN_CONV ? 1 : node->window.stride; /* an output meets only some of the taps */
            for (int k = 0; k < fan_in * channels; k++)
                weights[k] = bell(&random) * (float)spread * sqrtf(2 / (float)fan_in);
        } else if (node->op == NN_BATCH_NORM) {
            for (int c = 0; c < channels; c++)
                weights[c] = weights[3 * channels + c] = 1;
        }
    }
}

static limbus_status build_afresh(const recipe *r, nn_graph *graph) {
    *graph = (nn_graph){0};
    if (r->network == NETWORK_SEGDENSENET)
        return build_segdensenet(r->imagenet, r->seed, graph);
    if (r->network == NETWORK_DENSENET10)
        build_densenet10(graph);
    else if (r->network == NETWORK_CCNET)
        build_ccnet(PAPER_VIEW, 5, 0, graph);
    else if (r->network == NETWORK_UNET_XXS)
        build_unet_xxs(r->task, graph);
    else if (r->task == TASK_FINDER)
        build_unet(r, (nn_shape){FINDER_HEIGHT, FINDER_WIDTH, 1}, FINDER_MAPS, 1, graph);
    else if (r->task == TASK_LOCATOR)
        build_unet(r, (nn_shape){LOCATOR_HEIGHT, LOCATOR_WIDTH, 1}, 1, 1, graph);
    else if (r->task == TASK_SEGMENTER)
        build_unet(r, (nn_shape){SEGMENTER_SIDE, SEGMENTER_SIDE, 1}, MAP_COUNT, 0, graph);
    else if (r->task == TASK_ENCODER)
        build_encoder(r, graph);
    else
        build_filter_bank(r, graph);
    if (!graph->status)
        randomise_weights(graph, r->seed);
    return graph->status;
}

bool has_own_shapes(const nn_graph *graph, training_task task) {
    nn_graph pattern; /* the smallest network for the task shows them */
    const bool same = !build_afresh(&(recipe){.task = task, .channels = {1}, .levels = 1}, &pattern) &&
                      nn_same_shape(graph->nodes[0].shape, pattern.nodes[0].shape) &&
                      nn_same_shape(nn_output_shape(graph), nn_output_shape(&pattern));
    nn_graph_free(&pattern);
    return same;
}

/* The losses take whole runs of 64 numbers. */
static bool is_trainable_whole_view(const nn_graph *graph, training_task task) {
    const nn_shape in = graph->nodes[0].shape, out = nn_output_shape(graph);
    return (task == TASK_SEGMENTER || task == TASK_FINDER) && (in.channels == 1 || in.channels == 3) &&
           in.height == out.height && in.width == out.width && min_int(in.height, in.width) >= WHOLE_VIEW_LEAST_SIDE &&
           nn_size(out) % 64 == 0 && (out.channels <= 2 || (out.channels == CLASS_COUNT && task == TASK_SEGMENTER));
}

static limbus_status load_start(const recipe *r, nn_graph *graph) {
    static const model_role ROLES[TASK_COUNT] = {ROLE_FINDER, ROLE_LOCATOR, ROLE_SEGMENTER, ROLE_ENCODER, ROLE_ENCODER};
    const builtin_model *builtin = builtin_model_for(r->model_set, r->start_from, ROLES[r->task]);
    return model_load(r->model_set, builtin ? builtin->name : r->start_from, graph, NULL);
}

limbus_status build_network(const recipe *r, nn_graph *graph) {
    limbus_status status = r->start_from ? load_start(r, graph) : build_afresh(r, graph);
    if (!status && r->start_from && !has_own_shapes(graph, r->task) && !is_trainable_whole_view(graph, r->task))
        status = FAIL(LIMBUS_BAD_MODEL, "%s has the wrong input or output for the task", r->start_from);
    if (status)
        nn_graph_free(graph);
    return status;
}
