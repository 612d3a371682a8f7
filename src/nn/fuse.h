/* A graph as the steps that any back end runs: batch norm folded; additions, ReLUs and dropout absorbed. */
#pragma once

#include "nn/graph.h"

#ifdef __cplusplus
extern "C" {
#endif

/* output = ReLU, if `relu`, of (the node's operation + the tensor `node.other`, if a convolution or upsampling has one)
 */
typedef struct {
    nn_node node; /* its `input` and `other` are the tensors read */
    int output;   /* the tensor written: the last graph node fused into this step */
    bool relu;
    nn_shape in;
    size_t kernel, bias; /* into the fused weights, each aligned to a vector; for batch norm, its scale and shift */
} nn_step;

typedef struct {
    nn_step *steps;
    int count;
    float *weights;
    size_t weight_count;
} nn_fused;

limbus_status nn_fuse(const nn_graph *graph, nn_fused *fused);
void nn_fused_free(nn_fused *fused);

#ifdef __cplusplus
}
#endif
