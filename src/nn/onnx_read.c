#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/maths.h"
#include "base/status.h"
#include "nn/onnx.h"
#include "onnx.pb-c.h"

enum { MAX_PARSER_STACK = 64 * 1024, MAX_INITIALIZERS = 4 * NN_MAX_NODES };

typedef struct {
    const Onnx__GraphProto *source;
    const Onnx__NodeProto *node; /* the one being read */
    nn_graph *graph;
    const char *names[NN_MAX_NODES]; /* of each graph node's tensor */
} reader;

typedef struct {
    const char *stack_top;
    size_t bytes_left;
} parser_budget;

/* protobuf-c recurses and allocates without limit, and its allocator is the only place to stop it. */
static void *budgeted_alloc(void *data, size_t size) {
    parser_budget *budget = data;
    if (budget->stack_top - (const char *)__builtin_frame_address(0) > MAX_PARSER_STACK || size > budget->bytes_left)
        return NULL;
    budget->bytes_left -= size;
    return malloc(size);
}

static void budgeted_free(void *data, void *pointer) {
    (void)data;
    free(pointer);
}

static bool same_name(const char *a, const char *b) {
    return a && b && strcmp(a, b) == 0;
}

static limbus_status unsupported(const reader *r, const char *what) {
    return FAIL(LIMBUS_BAD_MODEL, "the model's %s operator has unsupported %s", r->node->op_type, what);
}

static const Onnx__AttributeProto *attribute(const reader *r, const char *name) {
    for (size_t i = 0; i < r->node->n_attribute; i++)
        if (same_name(r->node->attribute[i]->name, name))
            return r->node->attribute[i];
    return NULL;
}

/* An integer attribute, or a list of equal ones. -1 if they differ or are out of range. */
static int uniform_integer(const reader *r, const char *name, int absent) {
    const Onnx__AttributeProto *found = attribute(r, name);
    if (!found)
        return absent;
    const int64_t value = found->n_ints ? found->ints[0] : found->i;
    for (size_t i = 0; i < found->n_ints; i++)
        if (found->ints[i] != value)
            return -1;
    return value >= 0 && value <= NN_MAX_TENSOR ? (int)value : -1;
}

static bool text_is(const reader *r, const char *name, const char *wanted, bool if_absent) {
    const Onnx__AttributeProto *found = attribute(r, name);
    return found ? found->s.len == strlen(wanted) && memcmp(found->s.data, wanted, found->s.len) == 0 : if_absent;
}

static const Onnx__TensorProto *initializer_named(const reader *r, const char *name) {
    for (size_t i = 0; i < r->source->n_initializer; i++)
        if (same_name(r->source->initializer[i]->name, name))
            return r->source->initializer[i];
    return NULL;
}

static const Onnx__TensorProto *constant_input(const reader *r, size_t position) {
    return position < r->node->n_input ? initializer_named(r, r->node->input[position]) : NULL;
}

/* The `count` floats of a constant input, or NULL. They may be unaligned. */
static const uint8_t *constant_floats(const reader *r, size_t position, size_t count) {
    const Onnx__TensorProto *tensor = constant_input(r, position);
    if (!tensor || tensor->data_type != ONNX__TENSOR_PROTO__DATA_TYPE__FLOAT)
        return NULL;
    if (tensor->raw_data.len == count * sizeof(float))
        return tensor->raw_data.data;
    return tensor->n_float_data == count ? (const uint8_t *)tensor->float_data : NULL;
}

static limbus_status copy_constant(const reader *r, size_t position, size_t count, float *to) {
    const uint8_t *floats = constant_floats(r, position, count);
    if (!floats)
        return unsupported(r, "weights: they must be constant floats of the right size");
    memcpy(to, floats, count * sizeof(float));
    return LIMBUS_OK;
}

static limbus_status tensor_input(const reader *r, size_t position, int *node) {
    for (*node = r->graph->count - 1; position < r->node->n_input && *node >= 0; --*node)
        if (same_name(r->names[*node], r->node->input[position]))
            return LIMBUS_OK;
    return unsupported(r, "inputs: they must be outputs of earlier operators");
}

static limbus_status read_conv(reader *r, int input) {
    const Onnx__TensorProto *kernel = constant_input(r, 1);
    const int input_channels = r->graph->nodes[input].shape.channels;
    if (!kernel || kernel->n_dims != 4 || kernel->dims[0] < 1 || kernel->dims[0] > NN_MAX_TENSOR ||
        kernel->dims[1] != input_channels || kernel->dims[2] != kernel->dims[3] || kernel->dims[2] < 1 ||
        kernel->dims[2] > NN_MAX_KERNEL)
        return unsupported(r, "weights: they must be square, constant, and span all input channels");
    if (uniform_integer(r, "dilations", 1) != 1 || uniform_integer(r, "group", 1) != 1 ||
        !text_is(r, "auto_pad", "NOTSET", true))
        return unsupported(r, "dilations, group or auto_pad");
    const int channels = (int)kernel->dims[0];
    const nn_window window = {(int)kernel->dims[2], uniform_integer(r, "strides", 1), uniform_integer(r, "pads", 0),
                              r->node->n_input > 2 && r->node->input[2][0]};
    const size_t taps = (size_t)window.kernel * window.kernel, count = taps * input_channels * channels;
    const uint8_t *floats = constant_floats(r, 1, count);
    if (!floats)
        return unsupported(r, "weights: they must be constant floats of the right size");
    const int node = nn_conv(r->graph, input, channels, window);
    TRY(r->graph->status);
    float *weights = r->graph->weights + r->graph->nodes[node].weights;
    for (int c = 0; c < channels; c++)
        for (int i = 0; i < input_channels; i++)
            for (size_t tap = 0; tap < taps; tap++, floats += sizeof(float))
                memcpy(&weights[(tap * input_channels + i) * channels + c], floats, sizeof(float));
    return window.bias ? copy_constant(r, 2, channels, weights + count) : LIMBUS_OK;
}

static limbus_status read_batch_norm(reader *r, int input) {
    const Onnx__AttributeProto *epsilon = attribute(r, "epsilon");
    const int node = nn_batch_norm(r->graph, input, epsilon ? epsilon->f : 1e-5f);
    TRY(r->graph->status);
    const size_t channels = r->graph->nodes[node].shape.channels;
    for (size_t part = 0; part < 4; part++)
        TRY(copy_constant(r, 1 + part, channels, r->graph->weights + r->graph->nodes[node].weights + part * channels));
    return LIMBUS_OK;
}

static limbus_status read_relu(reader *r, int input) {
    nn_relu(r->graph, input);
    return r->graph->status;
}

static limbus_status read_add(reader *r, int input) {
    int other;
    TRY(tensor_input(r, 1, &other));
    nn_add(r->graph, input, other);
    return r->graph->status;
}

static limbus_status read_resize(reader *r, int input) {
    float scales[4];
    TRY(copy_constant(r, 2, 4, scales));
    const bool half_pixel = text_is(r, "coordinate_transformation_mode", "half_pixel", true);
    if (scales[0] != 1 || scales[1] != 1 || scales[2] != 2 || scales[3] != 2 || !half_pixel ||
        !text_is(r, "mode", "linear", false))
        return unsupported(r, "attributes: it must double, linearly, with half_pixel coordinates");
    nn_upsample(r->graph, input);
    return r->graph->status;
}

static limbus_status read_depth_to_space(reader *r, int input) {
    if (!text_is(r, "mode", "DCR", true))
        return unsupported(r, "mode: it must be DCR");
    nn_pixel_shuffle(r->graph, input, uniform_integer(r, "blocksize", -1));
    return r->graph->status;
}

static limbus_status read_node(reader *r) {
    static const struct {
        const char *name;
        limbus_status (*read)(reader *, int input);
    } OPERATORS[] = {{"Conv", read_conv}, {"BatchNormalization", read_batch_norm}, {"Relu", read_relu},
                     {"Add", read_add},   {"DepthToSpace", read_depth_to_space},   {"Resize", read_resize}};
    for (int i = 0; i < COUNT(OPERATORS); i++)
        if (same_name(r->node->op_type, OPERATORS[i].name)) {
            int input;
            if (r->node->n_output != 1)
                return unsupported(r, "outputs: it must have one");
            TRY(tensor_input(r, 0, &input));
            TRY(OPERATORS[i].read(r, input));
            r->names[r->graph->count - 1] = r->node->output[0];
            return LIMBUS_OK;
        }
    return FAIL(LIMBUS_BAD_MODEL, "the model's operator '%s' is not supported",
                r->node->op_type ? r->node->op_type : "");
}

static limbus_status read_input(reader *r) {
    const Onnx__ValueInfoProto *input = r->source->n_input ? r->source->input[0] : NULL;
    const bool is_tensor = input && input->type && input->type->value_case == ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE;
    const Onnx__TensorShapeProto *shape = is_tensor ? input->type->tensor_type->shape : NULL;
    int sizes[4] = {0};
    for (int i = 1; shape && shape->n_dim == 4 && i < 4; i++)
        if (shape->dim[i]->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE &&
            shape->dim[i]->dim_value > 0 && shape->dim[i]->dim_value <= NN_MAX_TENSOR)
            sizes[i] = (int)shape->dim[i]->dim_value;
    if (!sizes[1] || !sizes[2] || !sizes[3])
        return FAIL(LIMBUS_BAD_MODEL, "the model's first input must have fixed channels, height and width");
    r->names[0] = input->name;
    nn_input(r->graph, (nn_shape){sizes[2], sizes[3], sizes[1]});
    return r->graph->status;
}

static limbus_status read_graph(const Onnx__GraphProto *source, nn_graph *graph) {
    if (source->n_initializer > MAX_INITIALIZERS)
        return FAIL(LIMBUS_BAD_MODEL, "the model has over %d weight tensors", MAX_INITIALIZERS);
    reader r = {.source = source, .graph = graph};
    TRY(read_input(&r));
    for (size_t i = 0; i < source->n_node; i++) {
        r.node = source->node[i];
        TRY(read_node(&r));
    }
    if (source->n_output != 1 || !same_name(source->output[0]->name, r.names[graph->count - 1]))
        return FAIL(LIMBUS_BAD_MODEL, "the model must have one output, that of its last operator");
    for (size_t i = 0; i < graph->weight_count; i++)
        if (!isfinite(graph->weights[i]))
            return FAIL(LIMBUS_BAD_MODEL, "the model has a weight that is not a finite number");
    return LIMBUS_OK;
}

limbus_status onnx_decode(const uint8_t *bytes, size_t size, nn_graph *graph) {
    *graph = (nn_graph){.weight_capacity = size / sizeof(float)};
    parser_budget budget = {__builtin_frame_address(0), 2 * size + (64u << 20)};
    ProtobufCAllocator allocator = {budgeted_alloc, budgeted_free, &budget};
    Onnx__ModelProto *model = onnx__model_proto__unpack(&allocator, size, bytes);
    const limbus_status status = model && model->graph ? read_graph(model->graph, graph)
                                                       : FAIL(LIMBUS_BAD_MODEL, "the file is not a whole ONNX model");
    onnx__model_proto__free_unpacked(model, &allocator);
    if (status)
        nn_graph_free(graph);
    return status;
}
