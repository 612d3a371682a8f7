#include "nn/int8/program.h"

#include <stdlib.h>
#include <string.h>

#include "base/maths.h"
#include "base/status.h"
#include "nn/arena.h"
#include "nn/int8/filter.h"

enum { MOST_CHANNELS = 4096, MOST_FAN_IN = 1 << 16, MOST_BAND_CELLS = 1 << 22 };

/* While a program is being made, a channel's `plane` is the step that writes it, and `range` its index there. */
typedef struct {
    const nn_graph *graph;
    const nn_fused *fused;
    int8_program *program;
    int8_tensor *tensors;    /* of each graph node */
    const nn_step **put_off; /* the batch norm that gives a node, if it is left to the convolution that reads it */
    size_t scratch_floats;
    bool failed; /* for want of memory */
} maker;

static void *copy_of(maker *m, const void *data, size_t bytes) {
    void *copy = calloc(bytes + sizeof(float), 1); /* a spare channel's bias is read too */
    m->failed |= !copy;
    return copy && data ? memcpy(copy, data, bytes) : copy;
}

static int8_tensor copy_tensor(maker *m, int8_tensor tensor) {
    return (int8_tensor){tensor.shape, copy_of(m, tensor.channels, tensor.shape.channels * sizeof *tensor.channels)};
}

static float floor_of(bool relu) {
    return relu ? 0 : -INFINITY;
}

static void need_scratch(maker *m, size_t floats) {
    if (floats > m->scratch_floats)
        m->scratch_floats = floats;
}

static int8_step *add_step(maker *m, int8_op op, int8_tensor input, nn_shape shape) {
    const int index = m->program->count++;
    int8_step *step = &m->program->steps[index];
    *step = (int8_step){.op = op, .input = copy_tensor(m, input), .input_floor = -INFINITY, .floor = -INFINITY};
    step->output = copy_tensor(m, (int8_tensor){shape, NULL});
    for (int c = 0; !m->failed && c < shape.channels; c++)
        step->output.channels[c] = (int8_channel){index, c};
    return step;
}

static void take_scales(maker *m, const nn_step *norm, int8_step *step) {
    step->scale = copy_of(m, m->fused->weights + norm->kernel, norm->in.channels * sizeof(float));
    step->shift = copy_of(m, m->fused->weights + norm->bias, norm->in.channels * sizeof(float));
}

static int8_step *add_convolution(maker *m, const nn_step *from, nn_shape shape, nn_window window,
                                  const float *kernel) {
    const nn_step *norm = m->put_off[from->node.input];
    int8_step *step = add_step(m, INT8_CONVOLVE, m->tensors[norm ? norm->node.input : from->node.input], shape);
    step->window = window;
    step->shares_range = true;
    if (norm) {
        take_scales(m, norm, step);
        step->input_floor = floor_of(norm->relu);
    }
    step->bias = copy_of(m, NULL, shape.channels * sizeof(float));
    for (int c = 0; !m->failed && c < shape.channels; c++)
        step->bias[c] = m->fused->weights[from->bias + c % from->node.shape.channels];
    const size_t scratch = kernel ? int8_filter_make(step, kernel) : 0;
    m->failed |= !scratch;
    need_scratch(m, scratch);
    return step;
}

static int8_step *add_transposed(maker *m, const nn_step *from) {
    const nn_shape out = from->node.shape;
    const int block = from->node.window.stride;
    const nn_shape packed = {(out.height + block - 1) / block, (out.width + block - 1) / block,
                             out.channels * block * block};
    nn_window window;
    float *kernel = int8_untranspose(from, m->fused->weights + from->kernel, &window);
    int8_step *step = add_convolution(m, from, packed, window, kernel);
    free(kernel);
    step->floor = floor_of(from->relu);
    step = add_step(m, INT8_SHUFFLE, step->output, out);
    step->window.stride = block;
    return step;
}

static int8_tensor joined(maker *m, int8_tensor first, int8_tensor second, nn_shape shape) {
    const int8_tensor both = copy_tensor(m, (int8_tensor){shape, NULL});
    for (int c = 0; !m->failed && c < shape.channels; c++)
        both.channels[c] = c < first.shape.channels ? first.channels[c] : second.channels[c - first.shape.channels];
    return both;
}

/* The step that writes all of a tensor and nothing else, or NULL. */
static int8_step *writer_of(const maker *m, int8_tensor tensor) {
    int8_step *step = &m->program->steps[tensor.channels[0].plane];
    return step->output.shape.channels == tensor.shape.channels ? step : NULL;
}

/* A residual layer: the convolution just before adds the other operand, if that is laid out as its own output is. */
static bool add_to_convolution(maker *m, const nn_node *sum) {
    const int later = max_int(sum->input, sum->other);
    const int8_tensor addend = m->tensors[min_int(sum->input, sum->other)];
    int8_step *conv = writer_of(m, m->tensors[later]);
    if (conv != &m->program->steps[m->program->count - 1] || conv->op != INT8_CONVOLVE || conv->addend.channels ||
        m->graph->nodes[later].consumers > 1 || !writer_of(m, addend) || addend.shape.channels % 2)
        return false;
    conv->addend = copy_tensor(m, addend);
    return true;
}

/* Returns the tensor that `from` gives, for the caller to release. */
static int8_tensor translate(maker *m, const nn_step *from) {
    const nn_node *node = &from->node;
    const int8_tensor input = m->tensors[node->input];
    int8_step *step;
    if (node->op == NN_ADD && !from->relu && add_to_convolution(m, node))
        return copy_tensor(m, m->program->steps[m->program->count - 1].output);
    if (node->op == NN_CONCAT) {
        const int8_tensor both = joined(m, input, m->tensors[node->other], node->shape);
        if (!from->relu)
            return both;
        step = add_step(m, INT8_COMBINE, both, node->shape);
        free(both.channels);
    } else if (node->op == NN_CONV) {
        step = add_convolution(m, from, node->shape, node->window, m->fused->weights + from->kernel);
        if (node->other != NN_NONE)
            step = add_step(m, INT8_COMBINE, step->output, node->shape);
    } else if (node->op == NN_CONV_TRANSPOSE) {
        step = add_transposed(m, from);
    } else if (node->op == NN_PIXEL_SHUFFLE) {
        step = add_step(m, INT8_SHUFFLE, input, node->shape);
        step->window = node->window;
        if (from->relu)
            step = add_step(m, INT8_COMBINE, step->output, node->shape);
    } else {
        const int8_op op = node->op == NN_UPSAMPLE       ? INT8_UPSAMPLE
                           : node->op == NN_MAX_POOL     ? INT8_MAX_POOL
                           : node->op == NN_AVERAGE_POOL ? INT8_AVERAGE_POOL
                                                         : INT8_COMBINE;
        step = add_step(m, op, input, node->shape);
        step->window = node->window;
        if (node->op == NN_BATCH_NORM)
            take_scales(m, from, step);
        if (op != INT8_COMBINE)
            need_scratch(m, (size_t)node->shape.height * (from->in.width + 2 * node->window.pad) +
                                (size_t)(node->window.stride + 1) * VECTOR_FLOATS + node->window.kernel);
    }
    if (node->other != NN_NONE && node->op != NN_CONCAT)
        step->addend = copy_tensor(m, m->tensors[node->other]);
    step->floor = floor_of(from->relu || node->op == NN_RELU);
    return copy_tensor(m, step->output);
}

static void add_steps(maker *m) {
    const nn_graph *graph = m->graph;
    m->tensors[0] = copy_tensor(m, add_step(m, INT8_IMPORT, (int8_tensor){0}, graph->nodes[0].shape)->output);
    int result = graph->count - 1, block = 1;
    for (const nn_step *from = m->fused->steps; !m->failed && from < m->fused->steps + m->fused->count; from++) {
        if (from->node.op == NN_BATCH_NORM && nn_sole_consumer(graph, from->output, NN_CONV) != NN_NONE) {
            m->put_off[from->output] = from;
        } else if (from->node.op == NN_PIXEL_SHUFFLE && from->output == graph->count - 1 && !from->relu) {
            result = from->node.input;
            block = from->node.window.stride;
        } else {
            m->tensors[from->output] = translate(m, from);
        }
    }
    if (!m->failed) /* as one plane */
        add_step(m, INT8_EXPORT, m->tensors[result], (nn_shape){1, (int)nn_size(nn_output_shape(graph)), 1})
            ->window.stride = block;
}

static size_t pitch_of(const int8_step *step) {
    return int8_pitch((size_t)step->output.shape.height * step->output.shape.width);
}

/* Block i + 1 is what step i writes: its ranges, then its planes. Block 0 is the input. */
static size_t ranges_of(const int8_step *step) {
    return round_to_vector(2 * (size_t)step->output.shape.channels);
}

static void place_channels(const int8_program *program, const nn_block *blocks, int8_tensor tensor) {
    for (int8_channel *c = tensor.channels; c && c < tensor.channels + tensor.shape.channels; c++) {
        const int8_step *writer = &program->steps[c->plane];
        const size_t start = blocks[c->plane + 1].offset;
        *c = (int8_channel){start + ranges_of(writer) + c->range * pitch_of(writer),
                            start + (writer->shares_range ? 0 : 2 * c->range)};
    }
}

static void lay_out_arena(maker *m, nn_block *blocks) {
    int8_program *program = m->program;
    blocks[0].size = round_to_vector(nn_size(m->graph->nodes[0].shape));
    for (int i = 0; i < program->count; i++) {
        const int8_step *step = &program->steps[i];
        const size_t planes =
            step->output.shape.channels + (step->op == INT8_CONVOLVE && step->output.shape.channels % 2);
        blocks[i + 1] =
            (nn_block){.size = ranges_of(step) + planes * pitch_of(step) + INT8_SLACK, .first = i, .last = i};
        for (int c = 0; c < step->input.shape.channels; c++) {
            blocks[step->input.channels[c].plane + 1].last = i;
            program->steps[step->input.channels[c].plane].shares_range &= !(step->op == INT8_CONVOLVE && step->scale);
        }
        for (int c = 0; c < step->addend.shape.channels; c++)
            blocks[step->addend.channels[c].plane + 1].last = i;
    }
    program->scratch = nn_place_blocks(blocks, program->count + 1);
    program->arena_floats = program->scratch + m->scratch_floats + INT8_SLACK;
    for (int8_step *step = program->steps; step < program->steps + program->count; step++) {
        place_channels(program, blocks, step->input);
        place_channels(program, blocks, step->addend);
        place_channels(program, blocks, step->output);
    }
}

bool int8_suits(const nn_graph *graph) {
    for (const nn_node *node = graph->nodes; node < graph->nodes + graph->count; node++) {
        const int block = node->op == NN_CONV_TRANSPOSE ? node->window.stride : 1;
        if ((size_t)node->shape.channels * block * block > MOST_CHANNELS)
            return false;
        if (nn_has_kernel(node) && (nn_fan_in(graph, node) > MOST_FAN_IN ||
                                    (size_t)nn_fan_in(graph, node) * node->shape.width > MOST_BAND_CELLS))
            return false;
    }
    return true;
}

limbus_status int8_program_make(const nn_graph *graph, const nn_fused *fused, instruction_set isa,
                                int8_program **program) {
    static int8_kernel *const CONVOLVE[ISA_COUNT] = {FOR_EACH_ISA(int8_convolve)};
    static int8_kernel *const TRANSFORM[ISA_COUNT] = {FOR_EACH_ISA(int8_transform)};
    const int most_steps = 2 * fused->count + 2;
    maker m = {.graph = graph, .fused = fused};
    m.program = *program =
        copy_of(&m, &(int8_program){.convolve = CONVOLVE[isa], .transform = TRANSFORM[isa]}, sizeof **program);
    m.tensors = copy_of(&m, NULL, graph->count * sizeof *m.tensors);
    m.put_off = copy_of(&m, NULL, graph->count * sizeof(const nn_step *));
    nn_block *blocks = copy_of(&m, NULL, (most_steps + 1) * sizeof *blocks);
    if (!m.failed)
        m.program->steps = copy_of(&m, NULL, most_steps * sizeof *m.program->steps);
    if (!m.failed)
        add_steps(&m);
    if (!m.failed)
        lay_out_arena(&m, blocks);
    for (int i = 0; m.tensors && i < graph->count; i++)
        free(m.tensors[i].channels);
    free(m.tensors);
    free(m.put_off);
    free(blocks);
    return m.failed ? FAIL_PLAIN(LIMBUS_NO_MEMORY) : LIMBUS_OK;
}

void int8_program_free(int8_program *program) {
    if (!program)
        return;
    for (int i = 0; i < program->count; i++) {
        int8_step *step = &program->steps[i];
        free(step->input.channels);
        free(step->addend.channels);
        free(step->output.channels);
        free(step->scale);
        free(step->shift);
        free(step->bias);
        int8_filter_free(&step->filter);
    }
    free(program->steps);
    free(program);
}

const float *int8_program_run(const int8_program *program, float *arena) {
    for (const int8_step *step = program->steps; step < program->steps + program->count; step++)
        (step->op == INT8_CONVOLVE ? program->convolve : program->transform)(step, arena, arena + program->scratch);
    return arena + program->steps[program->count - 1].output.channels[0].plane;
}
