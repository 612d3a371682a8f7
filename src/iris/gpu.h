/* The GPU's side of an engine and of a workspace. On the CPU both stay zeroed, and these calls do nothing. */
#pragma once

#include "base/status.h"
#include "cuda/running.h"
#include "iris/models.h"

typedef struct {
    const gpu_running_module *module;
    gpu_network *networks[ROLE_COUNT];
} gpu_engine;

typedef struct {
    const gpu_engine *engine;
    gpu_desk *desk;
    char failure[ERROR_MESSAGE_SIZE]; /* of gpu_find_maps, until gpu_outcome reports it */
} gpu_workspace;

limbus_status gpu_engine_open(const char *device, gpu_engine *engine);
limbus_status gpu_engine_add(gpu_engine *engine, model_role role, const nn_graph *graph);
void gpu_engine_close(gpu_engine *engine);
/* One run of a network, on a batch of noise that is on the GPU already. */
limbus_status gpu_time_network(const gpu_engine *engine, model_role role, nn_shape input, nn_shape output, int samples,
                               double *seconds);
limbus_status gpu_workspace_open(const gpu_engine *engine, gpu_workspace *workspace);
void gpu_workspace_close(gpu_workspace *workspace);

/* As run_on_window. Returns NULL without a GPU, or if it failed. */
const float *gpu_find_maps(gpu_workspace *workspace, model_role role, const limbus_image *image, window view);
/* `status`, unless the GPU has failed since this was last asked. */
limbus_status gpu_outcome(gpu_workspace *workspace, limbus_status status);

/* Needs a GPU. Unwraps and encodes; the arrays are those of a gpu_code. */
limbus_status gpu_read_code(gpu_workspace *workspace, const limbus_image *image,
                            const limbus_segmentation *segmentation, uint16_t signs[CODE_COLUMNS * CODE_PLANES],
                            uint16_t mask[CODE_COLUMNS]);
