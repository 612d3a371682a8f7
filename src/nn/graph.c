#include "nn/graph.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/status.h"

static int refuse(nn_graph *graph, const char *reason) {
    graph->status = FAIL(LIMBUS_BAD_MODEL, "layer %d of the network %s", graph->count, reason);
    return NN_NONE;
}

static bool reserve(nn_graph *graph, size_t weight_count) {
    nn_node *nodes = realloc(graph->nodes, (graph->count + 1) * sizeof *nodes);
    if (!nodes)
        return false;
    graph->nodes = nodes;
    if (graph->weights && weight_count <= graph->weight_capacity)
        return true;
    const size_t capacity = weight_count <= graph->weight_capacity ? graph->weight_capacity : 2 * weight_count;
    float *weights = floats_new(capacity);
    if (!weights)
        return false;
    if (graph->weights)
        memcpy(weights, graph->weights, graph->weight_count * sizeof *weights);
    free(graph->weights);
    graph->weights = weights;
    graph->weight_capacity = capacity;
    return true;
}

static int append(nn_graph *graph, nn_node node) {
    const nn_shape shape = node.shape;
    if (shape.height < 1 || shape.width < 1 || shape.channels < 1)
        return refuse(graph, "has an empty output");
    const size_t weight_count = graph->weight_count + round_to_vector(node.weight_count);
    if ((double)shape.height * shape.width * shape.channels > NN_MAX_TENSOR || graph->count == NN_MAX_NODES ||
        graph->tensor_floats + nn_size(shape) > NN_MAX_TENSORS || weight_count > NN_MAX_WEIGHTS)
        return refuse(graph, "takes it over the size limit");
    if (!reserve(graph, weight_count)) {
        graph->status = FAIL_PLAIN(LIMBUS_NO_MEMORY);
        return NN_NONE;
    }
    node.weights = graph->weight_count;
    graph->weight_count = weight_count;
    graph->tensor_floats += nn_size(shape);
    if (node.input != NN_NONE)
        graph->nodes[node.input].consumers++;
    if (node.other != NN_NONE)
        graph->nodes[node.other].consumers++;
    graph->nodes[graph->count] = node;
    return graph->count++;
}

/* A node of the same shape as its input. */
static nn_node following(const nn_graph *graph, nn_op op, int input) {
    return (nn_node){.op = op, .input = input, .other = NN_NONE, .shape = graph->nodes[input].shape};
}

int nn_input(nn_graph *graph, nn_shape shape) {
    return append(graph, (nn_node){.op = NN_INPUT, .input = NN_NONE, .other = NN_NONE, .shape = shape});
}

static bool is_in_range(nn_window window) {
    return window.kernel >= 1 && window.kernel <= NN_MAX_KERNEL && window.stride >= 1 &&
           window.stride <= NN_MAX_KERNEL && window.pad >= 0 && window.pad < window.kernel;
}

static bool is_too_large_padded(nn_shape shape, int pad) {
    return (double)(shape.height + 2 * pad) * (shape.width + 2 * pad) * shape.channels > 2.0 * NN_MAX_TENSOR;
}

static size_t kernel_weights(nn_window window, int input_channels, int channels) {
    return ((size_t)window.kernel * window.kernel * input_channels + window.bias) * (size_t)channels;
}

/* A convolution or a pool. */
static int append_sliding(nn_graph *graph, nn_node node, int channels, nn_window window) {
    if (!is_in_range(window))
        return refuse(graph, "has a kernel, stride or padding out of range");
    const int spare_rows = node.shape.height + 2 * window.pad - window.kernel;
    const int spare_columns = node.shape.width + 2 * window.pad - window.kernel;
    if (spare_rows < 0 || spare_columns < 0)
        return refuse(graph, "has a kernel larger than its input");
    if (is_too_large_padded(node.shape, window.pad))
        return refuse(graph, "takes it over the size limit");
    node.weight_count = node.op == NN_CONV ? kernel_weights(window, node.shape.channels, channels) : 0;
    node.window = window;
    node.shape = (nn_shape){spare_rows / window.stride + 1, spare_columns / window.stride + 1, channels};
    return append(graph, node);
}

int nn_conv(nn_graph *graph, int input, int channels, nn_window window) {
    return graph->status ? NN_NONE : append_sliding(graph, following(graph, NN_CONV, input), channels, window);
}

static int append_pool(nn_graph *graph, nn_op op, int input, nn_window window) {
    if (graph->status)
        return NN_NONE;
    window.bias = false;
    return append_sliding(graph, following(graph, op, input), graph->nodes[input].shape.channels, window);
}

int nn_max_pool(nn_graph *graph, int input, nn_window window) {
    return append_pool(graph, NN_MAX_POOL, input, window);
}

int nn_average_pool(nn_graph *graph, int input, nn_window window) {
    return append_pool(graph, NN_AVERAGE_POOL, input, window);
}

int nn_conv_transpose(nn_graph *graph, int input, int channels, nn_window window, int output_pad) {
    if (graph->status)
        return NN_NONE;
    nn_node node = following(graph, NN_CONV_TRANSPOSE, input);
    if (!is_in_range(window) || output_pad < 0 || output_pad >= window.stride)
        return refuse(graph, "has a kernel, stride or padding out of range");
    const nn_shape in = node.shape;
    const int reach = window.kernel - 2 * window.pad + output_pad;
    node.window = window;
    node.shape = (nn_shape){(in.height - 1) * window.stride + reach, (in.width - 1) * window.stride + reach, channels};
    if (is_too_large_padded(in, window.kernel) || is_too_large_padded(node.shape, window.pad))
        return refuse(graph, "takes it over the size limit");
    node.weight_count = kernel_weights(window, in.channels, channels);
    return append(graph, node);
}

int nn_concat(nn_graph *graph, int input, int other) {
    if (graph->status)
        return NN_NONE;
    nn_node node = following(graph, NN_CONCAT, input);
    const nn_shape second = graph->nodes[other].shape;
    if (second.height != node.shape.height || second.width != node.shape.width)
        return refuse(graph, "joins tensors of different heights or widths");
    node.other = other;
    node.shape.channels += second.channels;
    return append(graph, node);
}

int nn_dropout(nn_graph *graph, int input, float rate) {
    if (graph->status)
        return NN_NONE;
    if (!(rate >= 0 && rate < 1))
        return refuse(graph, "has a dropout rate out of range");
    nn_node node = following(graph, NN_DROPOUT, input);
    node.rate = rate;
    return append(graph, node);
}

int nn_batch_norm(nn_graph *graph, int input, float epsilon) {
    if (graph->status)
        return NN_NONE;
    nn_node node = following(graph, NN_BATCH_NORM, input);
    node.epsilon = epsilon;
    node.weight_count = 4 * (size_t)node.shape.channels;
    return append(graph, node);
}

int nn_relu(nn_graph *graph, int input) {
    return graph->status ? NN_NONE : append(graph, following(graph, NN_RELU, input));
}

int nn_add(nn_graph *graph, int input, int other) {
    if (graph->status)
        return NN_NONE;
    nn_node node = following(graph, NN_ADD, input);
    if (!nn_same_shape(node.shape, graph->nodes[other].shape))
        return refuse(graph, "adds tensors of different shapes");
    node.other = other;
    return append(graph, node);
}

int nn_upsample(nn_graph *graph, int input) {
    if (graph->status)
        return NN_NONE;
    nn_node node = following(graph, NN_UPSAMPLE, input);
    node.shape.height *= 2;
    node.shape.width *= 2;
    return append(graph, node);
}

int nn_pixel_shuffle(nn_graph *graph, int input, int block) {
    if (graph->status)
        return NN_NONE;
    nn_node node = following(graph, NN_PIXEL_SHUFFLE, input);
    if (block < 1 || block > NN_MAX_KERNEL || node.shape.channels % (block * block))
        return refuse(graph, "has a block size that does not divide its channels");
    node.window.stride = block;
    node.shape = (nn_shape){node.shape.height * block, node.shape.width * block, node.shape.channels / (block * block)};
    return append(graph, node);
}

int nn_output_pad(const nn_graph *graph, const nn_node *node) {
    const nn_window w = node->window;
    return node->shape.height - ((graph->nodes[node->input].shape.height - 1) * w.stride + w.kernel - 2 * w.pad);
}

static int append_like(const nn_graph *graph, const nn_node *node, nn_graph *copy) {
    switch (node->op) {
    case NN_CONV:
        return nn_conv(copy, node->input, node->shape.channels, node->window);
    case NN_CONV_TRANSPOSE:
        return nn_conv_transpose(copy, node->input, node->shape.channels, node->window, nn_output_pad(graph, node));
    case NN_MAX_POOL:
    case NN_AVERAGE_POOL:
        return append_pool(copy, node->op, node->input, node->window);
    case NN_BATCH_NORM:
        return nn_batch_norm(copy, node->input, node->epsilon);
    case NN_RELU:
        return nn_relu(copy, node->input);
    case NN_ADD:
        return nn_add(copy, node->input, node->other);
    case NN_CONCAT:
        return nn_concat(copy, node->input, node->other);
    case NN_UPSAMPLE:
        return nn_upsample(copy, node->input);
    case NN_PIXEL_SHUFFLE:
        return nn_pixel_shuffle(copy, node->input, node->window.stride);
    case NN_DROPOUT:
        return nn_dropout(copy, node->input, node->rate);
    case NN_INPUT:
        break;
    }
    return NN_NONE;
}

limbus_status nn_resized(const nn_graph *graph, int height, int width, nn_graph *copy) {
    *copy = (nn_graph){.weight_capacity = graph->weight_count};
    nn_input(copy, (nn_shape){height, width, graph->nodes[0].shape.channels});
    for (int i = 1; i < graph->count; i++)
        append_like(graph, &graph->nodes[i], copy);
    if (!copy->status)
        memcpy(copy->weights, graph->weights, graph->weight_count * sizeof(float));
    return copy->status;
}

int nn_sole_consumer(const nn_graph *graph, int node, nn_op op) {
    if (graph->nodes[node].consumers == 1)
        for (int i = node + 1; i < graph->count; i++)
            if (graph->nodes[i].input == node || graph->nodes[i].other == node)
                return graph->nodes[i].op == op ? i : NN_NONE;
    return NN_NONE;
}

void nn_import_kernel(nn_graph *graph, int node, stored_numbers numbers) {
    const nn_node *conv = &graph->nodes[node];
    const size_t taps = (size_t)conv->window.kernel * conv->window.kernel, channels = conv->shape.channels;
    const size_t inputs = graph->nodes[conv->input].shape.channels;
    const size_t per_channel = conv->op == NN_CONV ? inputs * taps : taps;
    const size_t per_input = conv->op == NN_CONV ? taps : channels * taps;
    float *weights = graph->weights + conv->weights;
    for (size_t i = 0; i < inputs; i++)
        for (size_t tap = 0; tap < taps; tap++)
            for (size_t c = 0; c < channels; c++)
                weights[(tap * inputs + i) * channels + c] =
                    stored_number(numbers, c * per_channel + i * per_input + tap);
}

size_t nn_parameter_count(const nn_graph *graph) {
    size_t total = 0;
    for (int i = 0; i < graph->count; i++)
        total += graph->nodes[i].weight_count;
    return total;
}

size_t nn_trained_count(const nn_graph *graph) {
    size_t total = 0;
    for (const nn_node *node = graph->nodes; node < graph->nodes + graph->count; node++)
        total += node->op == NN_BATCH_NORM ? node->weight_count / 2 : node->weight_count;
    return total;
}

size_t nn_multiply_adds(const nn_graph *graph) {
    size_t total = 0;
    for (const nn_node *node = graph->nodes; node < graph->nodes + graph->count; node++)
        if (node->op == NN_CONV)
            total += nn_size(node->shape) * nn_fan_in(graph, node);
        else if (node->op == NN_CONV_TRANSPOSE)
            total += nn_size(graph->nodes[node->input].shape) * node->window.kernel * node->window.kernel *
                     node->shape.channels;
    return total;
}

void nn_graph_free(nn_graph *graph) {
    free(graph->nodes);
    free(graph->weights);
    *graph = (nn_graph){0};
}
