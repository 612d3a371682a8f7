/* SegDenseNet (Lakra et al., 2018): DenseNet-121 made fully convolutional. */
#pragma once

#include "nn/graph.h"

/* Appends it to an empty graph, ready to train. `imagenet` is a safetensors file of DenseNet-121 with torchvision's and
 * timm's tensor names, or NULL to start from random weights. */
limbus_status build_segdensenet(const char *imagenet, uint64_t seed, nn_graph *graph);
