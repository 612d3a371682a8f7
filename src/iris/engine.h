/* The insides of the public engine and workspace. */
#pragma once

#include "iris/circles.h"
#include "iris/cpu/tally.h"
#include "iris/framing.h"
#include "iris/gpu.h"
#include "iris/locate.h"
#include "iris/models.h"
#include "iris/sheet.h"
#include "nn/plan.h"

struct limbus_engine {
    nn_plan plans[ROLE_COUNT];
    bool whole_view[ROLE_COUNT]; /* the network is of that kind in networks.h */
    input_scale input_scales[ROLE_COUNT];
    circle_finder circles;
    nn_plan classic_filters; /* the encoder at every pixel, if it is a bank of filters; else zero */
    gpu_engine gpu;
    uint64_t encoder_id;
    instruction_set isa;
    tally_kernel *tally;
    float threshold, least_iris_radius;
};

struct limbus_workspace {
    const limbus_engine *engine;
    float *arena; /* shared by the networks: each overwrites what the one before left */
    gpu_workspace gpu;
    resampler resampler;
    blob_finder blobs;
    region_finder regions;
    float eye_discs[FINDER_WIDTH * FINDER_HEIGHT]; /* a whole-view finder's logits */
    sheet sheet;
    limbus_irises irises; /* for calls that segment on the way to something else */
};

/* Runs a network that gives maps on a window of its input's size. The maps last until the next run. */
const float *run_on_window(limbus_workspace *workspace, model_role role, const limbus_image *image, window view);
