#include "cli/blocks.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/status.h"
#include "image/image.h"
#include "iris/engine.h"

enum { LEAST_BLOCK_CHANNELS = 64 };

limbus_status block_maps_open(const limbus_settings *settings, block_maps *blocks) {
    const char *name = settings->segmenter ? settings->segmenter : role_name(ROLE_SEGMENTER);
    nn_graph graph;
    TRY(model_load(settings->model_set, name, &graph, NULL));
    limbus_status status = LIMBUS_OK;
    for (int i = 1; i < graph.count && blocks->count < MAX_BLOCKS && !status; i++) {
        const nn_node *node = &graph.nodes[i];
        if (node->op == NN_CONV && node->shape.channels == 1 &&
            graph.nodes[node->input].shape.channels >= LEAST_BLOCK_CHANNELS) {
            nn_graph so_far = graph;
            so_far.count = i + 1;
            status = nn_plan_make(&so_far, isa_best(), &blocks->plans[blocks->count]);
            blocks->count += !status;
        }
    }
    nn_graph_free(&graph);
    TRY(status);
    return blocks->count
               ? LIMBUS_OK
               : FAIL(LIMBUS_BAD_MODEL, "'%s' has no block maps; --blocks goes with --model segdensenet", name);
}

void block_maps_close(block_maps *blocks) {
    while (blocks->count)
        nn_plan_free(&blocks->plans[--blocks->count]);
}

static void draw_panel(plane map, int panel, int width, const limbus_image *picture) {
    float least = INFINITY, most = -INFINITY;
    for (int i = 0; i < map.width * map.height; i++) {
        least = min_float(least, map.values[i * map.step]);
        most = max_float(most, map.values[i * map.step]);
    }
    for (int y = 0; y < picture->height; y++)
        for (int x = 0; x < width; x++) {
            const float value = plane_at(map, x * map.width / width, y * map.height / picture->height);
            image_row(picture, y)[panel * width + x] = (uint8_t)clamp(255 * (value - least) / (most - least), 0, 255);
        }
}

limbus_status write_block_maps(const block_maps *blocks, limbus_workspace *workspace, const limbus_image *image,
                               const char *path) {
    const nn_shape in = blocks->plans[0].input;
    limbus_image picture;
    TRY(image_new((blocks->count + 1) * in.width, in.height, &picture));
    frame_input(&workspace->resampler, image, window_fitting(image, in.width, in.height),
                workspace->engine->input_scales[ROLE_SEGMENTER], in.channels, workspace->arena);
    draw_panel((plane){workspace->arena, in.width, in.height, in.channels}, 0, in.width, &picture);
    limbus_status status = LIMBUS_OK;
    for (int i = 0; i < blocks->count && !status; i++) {
        const nn_plan *plan = &blocks->plans[i];
        float *arena = floats_new(plan->arena_floats);
        if (arena) {
            memcpy(arena, workspace->arena, nn_size(in) * sizeof *arena);
            draw_panel((plane){nn_plan_run(plan, arena), plan->output.width, plan->output.height, 1}, i + 1, in.width,
                       &picture);
        } else {
            status = FAIL_PLAIN(LIMBUS_NO_MEMORY);
        }
        free(arena);
    }
    if (!status)
        status = image_write_png(&picture, path);
    limbus_image_free(&picture);
    return status;
}
