#include "iris/gpu.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "image/image.h"

limbus_status gpu_engine_open(const char *device, gpu_engine *engine) {
    const void *module;
    TRY(device_module(device, GPU_RUNNING_MODULE, &module));
    engine->module = module;
    return LIMBUS_OK;
}

limbus_status gpu_engine_add(gpu_engine *engine, model_role role, const nn_graph *graph) {
    if (!engine->module)
        return LIMBUS_OK;
    nn_fused fused;
    TRY(nn_fuse(graph, &fused));
    const gpu_error error = engine->module->open_network(&fused, graph->nodes[0].shape, &engine->networks[role]);
    nn_fused_free(&fused);
    return gpu_status(error);
}

void gpu_engine_close(gpu_engine *engine) {
    for (int role = 0; engine->module && role < ROLE_COUNT; role++)
        engine->module->close_network(engine->networks[role]);
}

limbus_status gpu_time_network(const gpu_engine *engine, model_role role, nn_shape input, nn_shape output, int samples,
                               double *seconds) {
    enum { RUNS = 200 };
    const size_t in = samples * nn_size(input);
    float *tensors = floats_new(in + samples * nn_size(output));
    if (!tensors)
        return FAIL_PLAIN(LIMBUS_NO_MEMORY);
    rng random = random_stream(1, 0);
    for (size_t i = 0; i < in; i++)
        tensors[i] = bell(&random);
    const gpu_error error =
        engine->module->time_network(engine->networks[role], samples, RUNS, tensors, tensors + in, seconds);
    free(tensors);
    return gpu_status(error);
}

limbus_status gpu_workspace_open(const gpu_engine *engine, gpu_workspace *workspace) {
    workspace->engine = engine;
    return engine->module ? gpu_status(engine->module->open_desk(&workspace->desk)) : LIMBUS_OK;
}

void gpu_workspace_close(gpu_workspace *workspace) {
    if (workspace->desk)
        workspace->engine->module->close_desk(workspace->desk);
}

/* The pixels that `count` window pixels from `origin` average, and one more each way for rounding. */
static void reach_along(float origin, float scale, int count, int size, int *first, int *end) {
    *first = clamp_int((int)span_of(origin, scale, size).from - 1, 0, size - 1);
    *end = min_int((int)span_of(origin + (float)(count - 1) * scale, scale, size).to + 2, size);
}

/* Only this much crosses to the GPU. */
static gpu_window window_with_its_part(const limbus_image *image, window view) {
    pixel_box read;
    reach_along(view.left, view.scale, view.width, image->width, &read.x0, &read.x1);
    reach_along(view.top, view.scale, view.height, image->height, &read.y0, &read.y1);
    return (gpu_window){{image_row(image, read.y0) + read.x0, read.x1 - read.x0, read.y1 - read.y0, image->stride},
                        {view.left - (float)read.x0, view.top - (float)read.y0, view.scale, view.width, view.height},
                        window_box(image, view)};
}

const float *gpu_find_maps(gpu_workspace *workspace, model_role role, const limbus_image *image, window view) {
    if (!workspace->desk)
        return NULL;
    const gpu_engine *engine = workspace->engine;
    const gpu_window input = window_with_its_part(image, view);
    const float *maps = NULL;
    const gpu_error error = engine->module->find_maps(engine->networks[role], workspace->desk, &input, &maps);
    if (error)
        snprintf(workspace->failure, sizeof workspace->failure, "%s", error);
    return maps;
}

limbus_status gpu_outcome(gpu_workspace *workspace, limbus_status status) {
    if (workspace->failure[0])
        status = gpu_status(workspace->failure);
    workspace->failure[0] = '\0';
    return status;
}

limbus_status gpu_read_code(gpu_workspace *workspace, const limbus_image *image,
                            const limbus_segmentation *segmentation, uint16_t signs[CODE_COLUMNS * CODE_PLANES],
                            uint16_t mask[CODE_COLUMNS]) {
    const gpu_engine *engine = workspace->engine;
    gpu_sheet unwrapping = {.crop = crop_around(&segmentation->iris),
                            .image_width = image->width,
                            .image_height = image->height,
                            .segmentation = *segmentation};
    lay_spokes(segmentation, &unwrapping.rays);
    const gpu_window crop = window_with_its_part(image, unwrapping.crop);
    const gpu_code *code;
    TRY(gpu_status(
        engine->module->read_code(engine->networks[ROLE_ENCODER], workspace->desk, &crop, &unwrapping, &code)));
    memcpy(signs, code->signs, sizeof code->signs);
    memcpy(mask, code->mask, sizeof code->mask);
    return LIMBUS_OK;
}
