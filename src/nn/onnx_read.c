#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/status.h"
#include "nn/onnx.h"
#include "nn/onnx_reader.h"

enum { MAX_PARSER_STACK = 64 * 1024, MAX_NAMES = 5 * NN_MAX_NODES };

typedef struct {
    const char *stack_top;
    size_t bytes_left;
    bool out_of_memory;
} parser_budget;

/* protobuf-c recurses and allocates without limit, and its allocator is the only place to stop it. */
static void *budgeted_alloc(void *data, size_t size) {
    parser_budget *budget = data;
    if (budget->stack_top - (const char *)__builtin_frame_address(0) > MAX_PARSER_STACK || size > budget->bytes_left)
        return NULL;
    budget->bytes_left -= size;
    void *memory = malloc(size);
    budget->out_of_memory |= !memory && size;
    return memory;
}

static void budgeted_free(void *data, void *pointer) {
    (void)data;
    free(pointer);
}

onnx_value onnx_value_named(const onnx_reader *r, const char *name) {
    for (size_t i = r->value_count; i > 0; i--)
        if (same_name(r->values[i - 1].name, name))
            return r->values[i - 1];
    return (onnx_value){NULL, NN_NONE, NULL};
}

static limbus_status read_input(const Onnx__GraphProto *source, onnx_reader *r) {
    const Onnx__ValueInfoProto *input = source->n_input ? source->input[0] : NULL;
    const bool is_tensor = input && input->type && input->type->value_case == ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE;
    const Onnx__TensorShapeProto *shape = is_tensor ? input->type->tensor_type->shape : NULL;
    int sizes[4] = {0};
    for (int i = 1; shape && shape->n_dim == 4 && i < 4; i++)
        if (shape->dim[i]->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE &&
            shape->dim[i]->dim_value > 0 && shape->dim[i]->dim_value <= NN_MAX_TENSOR)
            sizes[i] = (int)shape->dim[i]->dim_value;
    if (!sizes[1] || !sizes[2] || !sizes[3])
        return FAIL(LIMBUS_BAD_MODEL, "the model's first input must have fixed channels, height and width");
    r->values[r->value_count++] = (onnx_value){input->name, 0, NULL};
    nn_input(r->graph, (nn_shape){sizes[2], sizes[3], sizes[1]});
    return r->graph->status;
}

static limbus_status read_nodes(const Onnx__GraphProto *source, onnx_reader *r) {
    for (size_t i = 0; i < source->n_initializer; i++)
        r->values[r->value_count++] = (onnx_value){source->initializer[i]->name, NN_NONE, source->initializer[i]};
    TRY(read_input(source, r));
    for (size_t i = 0; i < source->n_node; i++) {
        r->node = source->node[i];
        r->is_last = i + 1 == source->n_node;
        onnx_value output;
        TRY(onnx_read_operator(r, &output));
        output.name = r->node->n_output ? r->node->output[0] : NULL;
        r->values[r->value_count++] = output;
    }
    if (source->n_output != 1 || onnx_value_named(r, source->output[0]->name).node != r->graph->count - 1)
        return FAIL(LIMBUS_BAD_MODEL, "the model must have one output, that of its last operator");
    bool finite = true;
    for (size_t i = 0; i < r->graph->weight_count; i++)
        finite &= fabsf(r->graph->weights[i]) < INFINITY;
    return finite ? LIMBUS_OK : FAIL(LIMBUS_BAD_MODEL, "the model has a weight that is not a finite number");
}

static limbus_status read_graph(const Onnx__GraphProto *source, nn_graph *graph) {
    const size_t names = source->n_initializer + source->n_node;
    if (names > MAX_NAMES)
        return FAIL(LIMBUS_BAD_MODEL, "the model has over %d operators and weight tensors", MAX_NAMES);
    onnx_reader r = {.graph = graph, .values = malloc((names + 1) * sizeof(onnx_value))};
    const limbus_status status = r.values ? read_nodes(source, &r) : FAIL_PLAIN(LIMBUS_NO_MEMORY);
    free(r.values);
    return status;
}

limbus_status onnx_decode(const uint8_t *bytes, size_t size, nn_graph *graph) {
    *graph = (nn_graph){.weight_capacity = size / sizeof(float)};
    parser_budget budget = {__builtin_frame_address(0), 2 * size + (64u << 20), false};
    ProtobufCAllocator allocator = {budgeted_alloc, budgeted_free, &budget};
    Onnx__ModelProto *model = onnx__model_proto__unpack(&allocator, size, bytes);
    const limbus_status status = model && model->graph  ? read_graph(model->graph, graph)
                                 : budget.out_of_memory ? FAIL_PLAIN(LIMBUS_NO_MEMORY)
                                                        : FAIL(LIMBUS_BAD_MODEL, "the file is not a whole ONNX model");
    onnx__model_proto__free_unpacked(model, &allocator);
    if (status)
        nn_graph_free(graph);
    return status;
}
