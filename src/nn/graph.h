/* A network, defined once: the same graph is trained, saved as ONNX and planned for running.
 * Tensors are float, laid out [row][column][channel]. Each node makes one tensor, and is named by its index. */
#pragma once

#include <stdbool.h>

#include "base/half.h"
#include "limbus/limbus.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    NN_NONE = -1,
    NN_MAX_NODES = 2048,
    NN_MAX_KERNEL = 31,
    NN_MAX_TENSOR = 1 << 24,  /* floats in one tensor */
    NN_MAX_TENSORS = 1 << 28, /* floats in all of them */
    NN_MAX_WEIGHTS = 1 << 26,
};

typedef enum {
    NN_INPUT,
    NN_CONV,       /* weights: [kernel row][kernel column][input channel][channel], then any bias [channel] */
    NN_BATCH_NORM, /* weights: scale, shift, mean, variance, each [channel] */
    NN_RELU,
    NN_ADD,
    NN_UPSAMPLE,      /* bilinear doubling */
    NN_PIXEL_SHUFFLE, /* channels [row][column][channel] of a `stride`-sided block become pixels */
    NN_MAX_POOL,      /* padding is never the greatest; in training, the first of equals takes the gradient */
    NN_AVERAGE_POOL,  /* padding counts, as zeros */
    NN_CONCAT,        /* the channels of `input`, then those of `other` */
    /* Weights as NN_CONV's. Input pixel y adds to output pixel y * stride - pad + kernel row, and likewise across. */
    NN_CONV_TRANSPOSE,
    NN_DROPOUT, /* the identity, except in training: see nn/dropout.h */
} nn_op;

typedef struct {
    int height, width, channels;
} nn_shape;

typedef struct {
    int kernel, stride, pad; /* the same along both axes */
    bool bias;
} nn_window;

typedef struct {
    nn_op op;
    int input, other; /* earlier nodes, or NN_NONE */
    int consumers;
    nn_shape shape;
    nn_window window;
    float epsilon;                /* of batch norm */
    float rate;                   /* of dropout: the share dropped */
    size_t weights, weight_count; /* this node's part of the graph's weights */
} nn_node;

/* Node 0 is the input and the last node the output. Start from a zeroed graph; a guess at its
 * `weight_capacity` saves growing. */
typedef struct {
    nn_node *nodes;
    int count;
    float *weights;
    size_t weight_count, weight_capacity, tensor_floats;
    limbus_status status; /* the first failure in building; later calls then do nothing */
} nn_graph;

static inline size_t nn_size(nn_shape shape) {
    return (size_t)shape.height * shape.width * shape.channels;
}

static inline bool nn_same_shape(nn_shape a, nn_shape b) {
    return a.height == b.height && a.width == b.width && a.channels == b.channels;
}

static inline nn_shape nn_output_shape(const nn_graph *graph) {
    return graph->nodes[graph->count - 1].shape;
}

/* Whether the node's weights are a kernel and any bias. */
static inline bool nn_has_kernel(const nn_node *node) {
    return node->op == NN_CONV || node->op == NN_CONV_TRANSPOSE;
}

/* A kernel's weights for each output channel. */
static inline int nn_fan_in(const nn_graph *graph, const nn_node *conv) {
    return conv->window.kernel * conv->window.kernel * graph->nodes[conv->input].shape.channels;
}

/* Each appends a node, with zero weights, and returns it, or NN_NONE on failure. */
int nn_input(nn_graph *graph, nn_shape shape);
int nn_conv(nn_graph *graph, int input, int channels, nn_window window);
int nn_batch_norm(nn_graph *graph, int input, float epsilon);
int nn_relu(nn_graph *graph, int input);
int nn_add(nn_graph *graph, int input, int other);
int nn_upsample(nn_graph *graph, int input);
int nn_pixel_shuffle(nn_graph *graph, int input, int block);
int nn_max_pool(nn_graph *graph, int input, nn_window window);
int nn_average_pool(nn_graph *graph, int input, nn_window window);
int nn_concat(nn_graph *graph, int input, int other);
/* `output_pad`, less than the stride, adds rows below and columns on the right. */
int nn_conv_transpose(nn_graph *graph, int input, int channels, nn_window window, int output_pad);
int nn_dropout(nn_graph *graph, int input, float rate);

/* What a transposed convolution was made with. */
int nn_output_pad(const nn_graph *graph, const nn_node *node);
/* A copy that takes an input of another size. Release it even after a failure. */
limbus_status nn_resized(const nn_graph *graph, int height, int width, nn_graph *copy);

/* The node that alone reads `node`, if it is an `op`; else NN_NONE. */
int nn_sole_consumer(const nn_graph *graph, int node, nn_op op);
/* Sets a kernel from ONNX's and PyTorch's order: [channel][input channel][row][column], with the first two exchanged
 * for a transposed convolution. */
void nn_import_kernel(nn_graph *graph, int node, stored_numbers numbers);
size_t nn_parameter_count(const nn_graph *graph);
/* The same, less batch norm's statistics. */
size_t nn_trained_count(const nn_graph *graph);
size_t nn_multiply_adds(const nn_graph *graph);
void nn_graph_free(nn_graph *graph);

#ifdef __cplusplus
}
#endif
