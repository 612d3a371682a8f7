/* What limbus-cuda.so offers the library: all work on pixels, from an image to a network's maps or to a code's bits.
 *
 * A call blocks its thread. Calls that wait for the same network at the same time run as one batch, so the GPU is
 * filled by using more threads than there are cores. */
#pragma once

#include "base/device.h"
#include "iris/sheet.h"
#include "nn/fuse.h"

#define GPU_RUNNING_MODULE "limbus-cuda.so"

typedef struct gpu_network gpu_network; /* shared by any number of threads */
typedef struct gpu_desk gpu_desk;       /* one thread's place for what goes to the GPU and comes back */

/* A window, and the only part of its image that it reads. */
typedef struct {
    limbus_image part;
    window view;   /* in that part's coordinates */
    pixel_box box; /* of the window, on the image */
} gpu_window;

/* How to unwrap the window, which is the iris's crop. All in the whole image's coordinates. */
typedef struct {
    spokes rays;
    window crop;
    int image_width, image_height;
    limbus_segmentation segmentation;
} gpu_sheet;

typedef struct {
    uint16_t signs[CODE_COLUMNS * CODE_PLANES]; /* [column][plane], a bit for each row */
    uint16_t mask[CODE_COLUMNS];                /* as from sheet_cell_mask */
} gpu_code;

typedef struct {
    gpu_finder *find_gpu;
    gpu_error (*open_network)(const nn_fused *fused, nn_shape input, gpu_network **network);
    void (*close_network)(gpu_network *network);
    gpu_error (*open_desk)(gpu_desk **desk);
    void (*close_desk)(gpu_desk *desk);

    /* A network is asked for only one of these two. The result lies on the desk until its next call. */
    gpu_error (*find_maps)(gpu_network *network, gpu_desk *desk, const gpu_window *input, const float **maps);
    gpu_error (*read_code)(gpu_network *network, gpu_desk *desk, const gpu_window *crop, const gpu_sheet *sheet,
                           const gpu_code **code);

    /* Runs the network alone, `repeats` times, on tensors that are already on the GPU. `seconds` gets one run's. */
    gpu_error (*time_network)(gpu_network *network, int samples, int repeats, const float *inputs, float *outputs,
                              double *seconds);
} gpu_running_module;
