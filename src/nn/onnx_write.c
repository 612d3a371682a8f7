#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/status.h"
#include "nn/onnx.h"
#include "onnx.pb-c.h"

enum { IR_VERSION = 7, OPSET = 13, MAX_CONSTANTS = 4, MAX_ATTRIBUTES = 4, NAME_SIZE = 24 };

/* A node's message, and all that it points to. */
typedef struct {
    Onnx__NodeProto node;
    char name[NAME_SIZE], *inputs[1 + MAX_CONSTANTS], *output;
    struct {
        Onnx__TensorProto tensor;
        char name[NAME_SIZE];
        int64_t dims[4];
    } constants[MAX_CONSTANTS];
    int constant_count;
    Onnx__AttributeProto attributes[MAX_ATTRIBUTES], *attribute_list[MAX_ATTRIBUTES];
    int64_t integers[MAX_ATTRIBUTES][4];
} node_message;

/* The message that gives the shape of the input or the output. */
typedef struct {
    Onnx__ValueInfoProto info, *list;
    Onnx__TypeProto type;
    Onnx__TypeProto__Tensor tensor;
    Onnx__TensorShapeProto shape;
    Onnx__TensorShapeProto__Dimension dims[4], *dim_list[4];
} value_message;

static void add_constant(node_message *m, const float *values, const int64_t *dims, size_t dim_count) {
    const int index = m->constant_count++;
    Onnx__TensorProto *tensor = &m->constants[index].tensor;
    onnx__tensor_proto__init(tensor);
    tensor->name = m->inputs[m->node.n_input++] = m->constants[index].name;
    snprintf(tensor->name, NAME_SIZE, "%.12s_w%c", m->name, '0' + index);
    tensor->dims = memcpy(m->constants[index].dims, dims, dim_count * sizeof *dims);
    tensor->n_dims = dim_count;
    tensor->has_data_type = tensor->has_raw_data = true;
    tensor->data_type = ONNX__TENSOR_PROTO__DATA_TYPE__FLOAT;
    tensor->raw_data = (ProtobufCBinaryData){sizeof(float), (uint8_t *)values};
    for (size_t i = 0; i < dim_count; i++)
        tensor->raw_data.len *= (size_t)dims[i];
}

static Onnx__AttributeProto *add_attribute(node_message *m, char *name, Onnx__AttributeProto__AttributeType type) {
    Onnx__AttributeProto *attribute = m->attribute_list[m->node.n_attribute] = &m->attributes[m->node.n_attribute];
    m->node.n_attribute++;
    onnx__attribute_proto__init(attribute);
    attribute->name = name;
    attribute->has_type = true;
    attribute->type = type;
    attribute->has_f = type == ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__FLOAT;
    attribute->has_i = type == ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__INT;
    attribute->has_s = type == ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__STRING;
    return attribute;
}

static void add_equal_integers(node_message *m, char *name, int value, size_t count) {
    int64_t *integers = m->integers[m->node.n_attribute];
    Onnx__AttributeProto *attribute = add_attribute(m, name, ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__INTS);
    for (size_t i = 0; i < count; i++)
        integers[i] = value;
    attribute->ints = integers;
    attribute->n_ints = count;
}

static void add_integer(node_message *m, char *name, int value) {
    add_attribute(m, name, ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__INT)->i = value;
}

static void add_window(node_message *m, nn_window window) {
    add_equal_integers(m, "kernel_shape", window.kernel, 2);
    add_equal_integers(m, "strides", window.stride, 2);
    add_equal_integers(m, "pads", window.pad, 4);
}

static void start_node(node_message *m, char *type, char *input) {
    onnx__node_proto__init(&m->node);
    m->output = m->name;
    m->node.op_type = type;
    m->node.output = &m->output;
    m->node.n_output = 1;
    m->node.input = m->inputs;
    m->node.attribute = m->attribute_list;
    m->inputs[m->node.n_input++] = input;
}

/* `reordered` receives the kernel, in the order that nn_import_kernel undoes. */
static void describe_conv(const nn_graph *graph, const nn_node *node, float *reordered, node_message *m) {
    const float *weights = graph->weights + node->weights;
    const bool transposed = node->op == NN_CONV_TRANSPOSE;
    const nn_shape in = graph->nodes[node->input].shape;
    const int64_t side = node->window.kernel, channels = node->shape.channels;
    const int64_t dims[] = {transposed ? in.channels : channels, transposed ? channels : in.channels, side, side};
    size_t count = 0;
    for (int64_t outer = 0; outer < dims[0]; outer++)
        for (int64_t inner = 0; inner < dims[1]; inner++)
            for (int64_t tap = 0; tap < side * side; tap++)
                reordered[count++] = weights[tap * in.channels * channels +
                                             (transposed ? outer * channels + inner : inner * channels + outer)];
    add_constant(m, reordered, dims, 4);
    if (node->window.bias)
        add_constant(m, weights + count, &channels, 1);
    add_window(m, node->window);
    if (transposed)
        add_equal_integers(m, "output_padding", nn_output_pad(graph, node), 2);
}

/* Narrows a convolution's kernel where it lies, and makes `cast` the operator that widens it again. Returns false,
 * having done nothing, if a weight is too large. */
static bool halve_kernel(node_message *conv, node_message *cast) {
    Onnx__TensorProto *kernel = &conv->constants[0].tensor;
    const stored_numbers floats = {kernel->raw_data.data, sizeof(float)};
    const size_t count = kernel->raw_data.len / sizeof(float);
    for (size_t i = 0; i < count; i++)
        if (fabsf(stored_number(floats, i)) > HALF_MAX)
            return false;
    for (size_t i = 0; i < count; i++) {
        const uint16_t half = half_from_float(stored_number(floats, i));
        memcpy(kernel->raw_data.data + i * sizeof half, &half, sizeof half);
    }
    kernel->raw_data.len /= 2;
    kernel->data_type = ONNX__TENSOR_PROTO__DATA_TYPE__FLOAT16;
    snprintf(cast->name, NAME_SIZE, "%.12s_kernel", conv->name);
    start_node(cast, "Cast", kernel->name);
    add_integer(cast, "to", ONNX__TENSOR_PROTO__DATA_TYPE__FLOAT);
    conv->inputs[1] = cast->name;
    return true;
}

static void describe_node(const nn_graph *graph, int index, float *reordered, node_message *messages) {
    static char *const OPERATORS[] = {
        [NN_CONV] = "Conv",        [NN_BATCH_NORM] = "BatchNormalization",
        [NN_RELU] = "Relu",        [NN_ADD] = "Add",
        [NN_UPSAMPLE] = "Resize",  [NN_PIXEL_SHUFFLE] = "DepthToSpace",
        [NN_MAX_POOL] = "MaxPool", [NN_AVERAGE_POOL] = "AveragePool",
        [NN_CONCAT] = "Concat",    [NN_CONV_TRANSPOSE] = "ConvTranspose",
        [NN_DROPOUT] = "Dropout",
    };
    static const float DOUBLING[] = {1, 1, 2, 2};
    const nn_node *node = &graph->nodes[index];
    node_message *m = &messages[index];
    snprintf(m->name, NAME_SIZE, index + 1 == graph->count ? "output" : "t%d", index);
    start_node(m, OPERATORS[node->op], messages[node->input].name);
    if (node->other != NN_NONE)
        m->inputs[m->node.n_input++] = messages[node->other].name;
    const int64_t channels = node->shape.channels;
    if (nn_has_kernel(node)) {
        describe_conv(graph, node, reordered + node->weights, m);
    } else if (node->op == NN_BATCH_NORM) {
        for (int part = 0; part < 4; part++)
            add_constant(m, graph->weights + node->weights + part * channels, &channels, 1);
        add_attribute(m, "epsilon", ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__FLOAT)->f = node->epsilon;
    } else if (node->op == NN_CONCAT) {
        add_integer(m, "axis", 1);
    } else if (node->op == NN_MAX_POOL) {
        add_window(m, node->window);
    } else if (node->op == NN_AVERAGE_POOL) {
        add_window(m, node->window);
        add_integer(m, "count_include_pad", 1);
    } else if (node->op == NN_DROPOUT) {
        add_constant(m, &node->rate, &channels, 0);
    } else if (node->op == NN_UPSAMPLE) {
        m->inputs[m->node.n_input++] = ""; /* no region of interest */
        add_constant(m, DOUBLING, &(int64_t){4}, 1);
        add_attribute(m, "mode", ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__STRING)->s =
            (ProtobufCBinaryData){strlen("linear"), (uint8_t *)"linear"};
    } else if (node->op == NN_PIXEL_SHUFFLE) {
        add_integer(m, "blocksize", node->window.stride);
    }
}

static Onnx__ValueInfoProto **describe_value(char *name, nn_shape shape, value_message *m) {
    const int sizes[] = {1, shape.channels, shape.height, shape.width};
    for (int i = 0; i < 4; i++) {
        onnx__tensor_shape_proto__dimension__init(m->dim_list[i] = &m->dims[i]);
        m->dims[i].value_case = ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE;
        m->dims[i].dim_value = sizes[i];
    }
    onnx__tensor_shape_proto__init(&m->shape);
    m->shape.dim = m->dim_list;
    m->shape.n_dim = 4;
    onnx__type_proto__tensor__init(&m->tensor);
    m->tensor.has_elem_type = true;
    m->tensor.elem_type = ONNX__TENSOR_PROTO__DATA_TYPE__FLOAT;
    m->tensor.shape = &m->shape;
    onnx__type_proto__init(&m->type);
    m->type.value_case = ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE;
    m->type.tensor_type = &m->tensor;
    onnx__value_info_proto__init(m->list = &m->info);
    m->info.name = name;
    m->info.type = &m->type;
    return &m->list;
}

static void pack_model(Onnx__GraphProto *graph, byte_buffer *bytes) {
    Onnx__OperatorSetIdProto opset = ONNX__OPERATOR_SET_ID_PROTO__INIT, *opsets = &opset;
    opset.has_version = true;
    opset.version = OPSET;
    Onnx__ModelProto model = ONNX__MODEL_PROTO__INIT;
    model.has_ir_version = true;
    model.ir_version = IR_VERSION;
    model.producer_name = graph->name = "limbus";
    model.opset_import = &opsets;
    model.n_opset_import = 1;
    model.graph = graph;
    bytes->data = malloc(onnx__model_proto__get_packed_size(&model));
    if (bytes->data)
        bytes->size = onnx__model_proto__pack(&model, bytes->data);
}

static limbus_status encode(const nn_graph *graph, bool half, byte_buffer *bytes) {
    *bytes = (byte_buffer){0};
    node_message *messages = calloc(2 * (size_t)graph->count, sizeof *messages); /* then any casts */
    float *reordered = malloc((graph->weight_count + 1) * sizeof *reordered);
    Onnx__GraphProto message = ONNX__GRAPH_PROTO__INIT;
    message.node = calloc(2 * (size_t)graph->count, sizeof(void *));
    message.initializer = calloc((size_t)graph->count * MAX_CONSTANTS, sizeof(void *));
    if (messages && reordered && message.node && message.initializer) {
        snprintf(messages[0].name, NAME_SIZE, "input");
        for (int i = 1; i < graph->count; i++) {
            describe_node(graph, i, reordered, messages);
            node_message *cast = &messages[graph->count + i];
            if (half && nn_has_kernel(&graph->nodes[i]) && halve_kernel(&messages[i], cast))
                message.node[message.n_node++] = &cast->node;
            message.node[message.n_node++] = &messages[i].node;
            for (int k = 0; k < messages[i].constant_count; k++)
                message.initializer[message.n_initializer++] = &messages[i].constants[k].tensor;
        }
        value_message input, output;
        message.input = describe_value(messages[0].name, graph->nodes[0].shape, &input);
        message.output = describe_value(messages[graph->count - 1].name, nn_output_shape(graph), &output);
        message.n_input = message.n_output = 1;
        pack_model(&message, bytes);
    }
    free(messages);
    free(reordered);
    free(message.node);
    free(message.initializer);
    return bytes->data ? LIMBUS_OK : FAIL_PLAIN(LIMBUS_NO_MEMORY);
}

limbus_status onnx_encode(const nn_graph *graph, byte_buffer *bytes) {
    return encode(graph, false, bytes);
}

limbus_status onnx_encode_half(const nn_graph *graph, byte_buffer *bytes) {
    return encode(graph, true, bytes);
}

limbus_status onnx_save(const nn_graph *graph, const char *path) {
    byte_buffer bytes;
    TRY(onnx_encode(graph, &bytes));
    const limbus_status status = file_write(path, bytes.data, bytes.size);
    free(bytes.data);
    return status;
}
