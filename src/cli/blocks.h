/* Pictures of what each of SegDenseNet's dense blocks sees, as its paper shows them. */
#pragma once

#include "nn/plan.h"

enum { MAX_BLOCKS = 8 };

/* The network as far as each block's map. */
typedef struct {
    nn_plan plans[MAX_BLOCKS];
    int count;
} block_maps;

/* A block's map is a convolution that reduces 64 channels or more to one. Fails if the segmenter has none.
 * Release it with block_maps_close, also after a failure. */
limbus_status block_maps_open(const limbus_settings *settings, block_maps *blocks);
void block_maps_close(block_maps *blocks);

/* Side by side: the whole image as the network takes it, then each map, finest first, stretched from black to white. */
limbus_status write_block_maps(const block_maps *blocks, limbus_workspace *workspace, const limbus_image *image,
                               const char *path);
