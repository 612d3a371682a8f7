/* Forward layers on one sample, shared by running and training. `in` is always the input's shape. */
#pragma once

#include "nn/cpu/product.h"
#include "nn/graph.h"

static inline nn_shape nn_padded_shape(nn_shape in, int pad) {
    return (nn_shape){in.height + 2 * pad, in.width + 2 * pad, in.channels};
}

/* Returns `input` with a border of zeros: a copy in `scratch`, or itself if `pad` is 0. */
const float *nn_pad(const float *input, nn_shape in, int pad, float *scratch);

/* A convolution as a product, less its bias, addend and ReLU. `padded` comes from nn_pad. */
nn_product nn_conv_product(const nn_node *conv, nn_shape in, const float *padded, const float *kernel, float *output);

/* `addend` may be NULL. `scratch` holds one row of the input. */
void nn_run_upsample(const float *input, nn_shape in, const float *addend, float *scratch, float *output);
void nn_run_pixel_shuffle(const float *input, nn_shape in, int block, float *output);
void nn_run_add(const float *input, const float *other, size_t count, float *output);
void nn_run_relu(const float *input, size_t count, float *output);
void nn_run_scale_shift(const float *input, nn_shape in, const float *scale, const float *shift, float *output);
/* Either kind of pool. */
void nn_run_pool(const nn_node *pool, const float *input, nn_shape in, float *output);
/* `channels` are the output's. */
void nn_run_concat(const float *input, nn_shape in, const float *other, int channels, float *output);
/* `bias` may be NULL. */
void nn_run_conv_transpose(const nn_node *node, const float *input, nn_shape in, const float *kernel, const float *bias,
                           nn_product_kernel *multiply, float *output);
