/* The layers in training mode, each over all of a tape's samples. */
#pragma once

#include "nn/cpu/product.h"
#include "nn/graph.h"

enum { NORM_TABLES = 6 }; /* that batch norm keeps in the scratch memory */

typedef struct {
    const nn_node *node;
    nn_shape in;
    int samples;
    const float *weights, *input, *output_gradient;
    float *output, *input_gradient, *weight_gradients;
    bool accumulate; /* add to the input's gradient instead of overwriting it */
    bool rectified;  /* batch norm includes a ReLU */
    uint32_t seed;   /* of dropout */
    float *scratch, *wide_kernel;
    nn_product_kernel *multiply;
    int lanes;
} layer_pass;

size_t gradient_scratch_floats(const nn_node *node, nn_shape in);
size_t wide_kernel_floats(const nn_node *node, nn_shape in);

/* Of a convolution, plain or transposed; NULL if it has none. */
static inline const float *bias_of(const layer_pass *p) {
    return p->node->window.bias ? p->weights + p->node->weight_count - p->node->shape.channels : NULL;
}

/* Normalises by the samples' own mean and variance, and leaves those in the weight gradients. */
void batch_norm_forward(const layer_pass *p);
void batch_norm_backward(const layer_pass *p);
void conv_forward(const layer_pass *p);
void conv_weight_gradients(const layer_pass *p);
/* `turned_kernel` is working memory of the kernel's size. */
void conv_input_gradient(const layer_pass *p, float *turned_kernel);
/* Both gradients of a transposed convolution; `input_gradient` may be NULL. */
void conv_transpose_backward(const layer_pass *p, float *turned_kernel);
void pool_backward(const layer_pass *p);
/* For the operand whose channels start at `first_channel` of the output's. */
void concat_backward(const layer_pass *p, int first_channel);
void dropout_forward(const layer_pass *p);
void dropout_backward(const layer_pass *p);
void relu_backward(const layer_pass *p);
void upsample_backward(const layer_pass *p);
void pixel_shuffle_backward(const layer_pass *p);
