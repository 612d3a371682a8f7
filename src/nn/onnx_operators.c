#include "base/maths.h"
#include "base/status.h"
#include "nn/onnx_reader.h"

static limbus_status unsupported(const onnx_reader *r, const char *what) {
    return FAIL(LIMBUS_BAD_MODEL, "the model's %s operator has unsupported %s", r->node->op_type, what);
}

static const Onnx__AttributeProto *attribute(const onnx_reader *r, const char *name) {
    for (size_t i = 0; i < r->node->n_attribute; i++)
        if (same_name(r->node->attribute[i]->name, name))
            return r->node->attribute[i];
    return NULL;
}

/* An integer attribute, or a list of equal ones. -1 if they differ or are out of range. */
static int uniform_integer(const onnx_reader *r, const char *name, int absent) {
    const Onnx__AttributeProto *found = attribute(r, name);
    if (!found)
        return absent;
    const int64_t value = found->n_ints ? found->ints[0] : found->i;
    for (size_t i = 0; i < found->n_ints; i++)
        if (found->ints[i] != value)
            return -1;
    return value >= 0 && value <= NN_MAX_TENSOR ? (int)value : -1;
}

static bool text_is(const onnx_reader *r, const char *name, const char *wanted, bool if_absent) {
    const Onnx__AttributeProto *found = attribute(r, name);
    return found ? found->s.len == strlen(wanted) && memcmp(found->s.data, wanted, found->s.len) == 0 : if_absent;
}

static bool has_input(const onnx_reader *r, size_t position) {
    return position < r->node->n_input && r->node->input[position][0];
}

static onnx_value input_at(const onnx_reader *r, size_t position) {
    return onnx_value_named(r, has_input(r, position) ? r->node->input[position] : NULL);
}

static limbus_status tensor_input(const onnx_reader *r, size_t position, int *node) {
    *node = input_at(r, position).node;
    return *node == NN_NONE ? unsupported(r, "inputs: they must be outputs of earlier operators") : LIMBUS_OK;
}

static limbus_status constant_input(const onnx_reader *r, size_t position, size_t count, stored_numbers *numbers) {
    const Onnx__TensorProto *tensor = input_at(r, position).constant;
    const int type = tensor ? tensor->data_type : 0;
    *numbers = (stored_numbers){NULL, type == ONNX__TENSOR_PROTO__DATA_TYPE__FLOAT16 ? 2 : 4};
    if (type == ONNX__TENSOR_PROTO__DATA_TYPE__FLOAT && tensor->n_float_data == count)
        numbers->bytes = (const uint8_t *)tensor->float_data;
    else if (type == ONNX__TENSOR_PROTO__DATA_TYPE__FLOAT || type == ONNX__TENSOR_PROTO__DATA_TYPE__FLOAT16)
        numbers->bytes = tensor->raw_data.len == count * numbers->width ? tensor->raw_data.data : NULL;
    if (tensor && tensor->n_external_data)
        return unsupported(r, "weights: they are in another file; export the model without external data");
    return numbers->bytes ? LIMBUS_OK : unsupported(r, "weights: they must be constant floats of the right size");
}

static limbus_status copy_constant(const onnx_reader *r, size_t position, size_t count, float *to) {
    stored_numbers numbers;
    TRY(constant_input(r, position, count, &numbers));
    for (size_t i = 0; i < count; i++)
        to[i] = stored_number(numbers, i);
    return LIMBUS_OK;
}

static limbus_status read_window(const onnx_reader *r, int kernel, nn_window *window) {
    *window = (nn_window){kernel, uniform_integer(r, "strides", 1), uniform_integer(r, "pads", 0), has_input(r, 2)};
    const bool same = text_is(r, "auto_pad", "SAME_UPPER", false) || text_is(r, "auto_pad", "SAME_LOWER", false);
    if (same && window->stride == 1 && kernel % 2)
        window->pad = kernel / 2;
    else if (!text_is(r, "auto_pad", "NOTSET", true) && !text_is(r, "auto_pad", "VALID", true))
        return unsupported(r, "auto_pad");
    if (uniform_integer(r, "dilations", 1) != 1 || uniform_integer(r, "group", 1) != 1 || attribute(r, "output_shape"))
        return unsupported(r, "dilations, group or output_shape");
    return LIMBUS_OK;
}

/* Conv and ConvTranspose. */
static limbus_status read_conv(const onnx_reader *r, int input) {
    const bool transposed = same_name(r->node->op_type, "ConvTranspose");
    const Onnx__TensorProto *kernel = input_at(r, 1).constant;
    const int input_channels = r->graph->nodes[input].shape.channels;
    if (!kernel || kernel->n_dims != 4 || kernel->dims[transposed] < 1 || kernel->dims[transposed] > NN_MAX_TENSOR ||
        kernel->dims[!transposed] != input_channels || kernel->dims[2] != kernel->dims[3] || kernel->dims[2] < 1 ||
        kernel->dims[2] > NN_MAX_KERNEL)
        return unsupported(r, "weights: they must be square, constant, and span all input channels");
    nn_window window;
    TRY(read_window(r, (int)kernel->dims[2], &window));
    const int channels = (int)kernel->dims[transposed];
    const size_t count = (size_t)window.kernel * window.kernel * input_channels * channels;
    stored_numbers numbers;
    TRY(constant_input(r, 1, count, &numbers));
    const int node = transposed
                         ? nn_conv_transpose(r->graph, input, channels, window, uniform_integer(r, "output_padding", 0))
                         : nn_conv(r->graph, input, channels, window);
    TRY(r->graph->status);
    nn_import_kernel(r->graph, node, numbers);
    float *bias = r->graph->weights + r->graph->nodes[node].weights + count;
    return window.bias ? copy_constant(r, 2, channels, bias) : LIMBUS_OK;
}

/* MaxPool and AveragePool. */
static limbus_status read_pool(const onnx_reader *r, int input) {
    const bool average = same_name(r->node->op_type, "AveragePool");
    nn_window window;
    TRY(read_window(r, uniform_integer(r, "kernel_shape", -1), &window));
    if (average && window.pad && !uniform_integer(r, "count_include_pad", 0))
        return unsupported(r, "count_include_pad: it must be 1");
    (average ? nn_average_pool : nn_max_pool)(r->graph, input, window);
    TRY(r->graph->status);
    const nn_shape in = r->graph->nodes[input].shape;
    const int margin = 2 * window.pad - window.kernel;
    const bool exact = (in.height + margin) % window.stride == 0 && (in.width + margin) % window.stride == 0;
    return exact || !uniform_integer(r, "ceil_mode", 0) ? LIMBUS_OK : unsupported(r, "ceil_mode");
}

static limbus_status read_batch_norm(const onnx_reader *r, int input) {
    const Onnx__AttributeProto *epsilon = attribute(r, "epsilon");
    const int node = nn_batch_norm(r->graph, input, epsilon ? epsilon->f : 1e-5f);
    TRY(r->graph->status);
    const size_t channels = r->graph->nodes[node].shape.channels;
    for (size_t part = 0; part < 4; part++)
        TRY(copy_constant(r, 1 + part, channels, r->graph->weights + r->graph->nodes[node].weights + part * channels));
    return LIMBUS_OK;
}

static limbus_status read_relu(const onnx_reader *r, int input) {
    nn_relu(r->graph, input);
    return r->graph->status;
}

static limbus_status read_add(const onnx_reader *r, int input) {
    int other;
    TRY(tensor_input(r, 1, &other));
    nn_add(r->graph, input, other);
    return r->graph->status;
}

static bool is_along_channels(const onnx_reader *r) {
    const Onnx__AttributeProto *axis = attribute(r, "axis");
    return axis && (axis->i == 1 || axis->i == -3);
}

static limbus_status read_concat(const onnx_reader *r, int input) {
    if (!is_along_channels(r))
        return unsupported(r, "axis: it must join channels");
    for (size_t i = 1; i < r->node->n_input; i++) {
        int other;
        TRY(tensor_input(r, i, &other));
        input = nn_concat(r->graph, input, other);
        TRY(r->graph->status);
    }
    return LIMBUS_OK;
}

static limbus_status read_dropout(const onnx_reader *r, int input) {
    const Onnx__AttributeProto *ratio = attribute(r, "ratio");
    float rate = ratio ? ratio->f : 0.5f;
    if (has_input(r, 1))
        TRY(copy_constant(r, 1, 1, &rate));
    nn_dropout(r->graph, input, rate);
    return r->graph->status;
}

/* Whether the scales, or else the sizes, double the height and the width. */
static bool is_doubling(const onnx_reader *r, nn_shape in) {
    const Onnx__TensorProto *wanted = input_at(r, 3).constant;
    const int64_t doubled[] = {in.channels, 2 * in.height, 2 * in.width};
    if (wanted && wanted->raw_data.len == 4 * sizeof(int64_t))
        return memcmp(wanted->raw_data.data + sizeof(int64_t), doubled, sizeof doubled) == 0;
    float scales[4];
    return !copy_constant(r, 2, 4, scales) && scales[0] == 1 && scales[1] == 1 && scales[2] == 2 && scales[3] == 2;
}

static limbus_status read_resize(const onnx_reader *r, int input) {
    static const char COORDINATES[] = "coordinate_transformation_mode";
    const bool half_pixel =
        text_is(r, COORDINATES, "half_pixel", true) || text_is(r, COORDINATES, "pytorch_half_pixel", true);
    const bool rounds_down = text_is(r, "nearest_mode", "floor", false);
    const bool repeats =
        text_is(r, COORDINATES, "asymmetric", false) ? rounds_down : half_pixel && !attribute(r, "nearest_mode");
    if (!is_doubling(r, r->graph->nodes[input].shape))
        return unsupported(r, "scales: it must double the height and the width");
    if (text_is(r, "mode", "linear", false) && half_pixel) {
        nn_upsample(r->graph, input);
    } else if (text_is(r, "mode", "nearest", true) && repeats) { /* four copies of a pixel become its block */
        const int twice = nn_concat(r->graph, input, input);
        nn_pixel_shuffle(r->graph, nn_concat(r->graph, twice, twice), 2);
    } else {
        return unsupported(r, "mode: it must be nearest, or linear with half_pixel coordinates (no align_corners)");
    }
    return r->graph->status;
}

static limbus_status read_depth_to_space(const onnx_reader *r, int input) {
    if (!text_is(r, "mode", "DCR", true))
        return unsupported(r, "mode: it must be DCR");
    nn_pixel_shuffle(r->graph, input, uniform_integer(r, "blocksize", -1));
    return r->graph->status;
}

/* The library works with logits, so the step from those to probabilities is left out. */
static limbus_status read_activation(const onnx_reader *r, int input) {
    (void)input;
    if (!r->is_last)
        return unsupported(r, "position: it must be the last operator");
    return same_name(r->node->op_type, "Sigmoid") || is_along_channels(r)
               ? LIMBUS_OK
               : unsupported(r, "axis: it must be the channels");
}

/* Operators that give a constant, or a new name to what there is. All arithmetic is in floats. */
static bool read_renaming(const onnx_reader *r, onnx_value *output) {
    const int type = uniform_integer(r, "to", 0);
    const bool to_floats =
        type == ONNX__TENSOR_PROTO__DATA_TYPE__FLOAT || type == ONNX__TENSOR_PROTO__DATA_TYPE__FLOAT16;
    const Onnx__AttributeProto *value = attribute(r, "value");
    if (same_name(r->node->op_type, "Constant"))
        *output = (onnx_value){NULL, NN_NONE, value ? value->t : NULL};
    else if (same_name(r->node->op_type, "Identity") || (same_name(r->node->op_type, "Cast") && to_floats))
        *output = input_at(r, 0);
    else
        return false;
    return true;
}

limbus_status onnx_read_operator(const onnx_reader *r, onnx_value *output) {
    static const struct {
        const char *name;
        limbus_status (*read)(const onnx_reader *, int input);
    } OPERATORS[] = {
        {"Conv", read_conv},
        {"ConvTranspose", read_conv},
        {"BatchNormalization", read_batch_norm},
        {"Relu", read_relu},
        {"Add", read_add},
        {"Concat", read_concat},
        {"MaxPool", read_pool},
        {"AveragePool", read_pool},
        {"Dropout", read_dropout},
        {"DepthToSpace", read_depth_to_space},
        {"Resize", read_resize},
        {"Sigmoid", read_activation},
        {"Softmax", read_activation},
        {"LogSoftmax", read_activation},
    };
    if (read_renaming(r, output))
        return LIMBUS_OK;
    for (int i = 0; i < COUNT(OPERATORS); i++)
        if (same_name(r->node->op_type, OPERATORS[i].name)) {
            const int count = r->graph->count;
            int input;
            TRY(tensor_input(r, 0, &input));
            TRY(OPERATORS[i].read(r, input));
            *output = (onnx_value){NULL, r->graph->count > count ? r->graph->count - 1 : input, NULL};
            return LIMBUS_OK;
        }
    return FAIL(LIMBUS_BAD_MODEL, "the model's operator '%s' is not supported",
                r->node->op_type ? r->node->op_type : "");
}
