/* Every operator case: run against the operators' definitions, trained against finite differences, and through ONNX. */
#include "support.h"

#include "base/half.h"
#include "base/memory.h"
#include "iris/models.h"
#include "lab/tape.h"
#include "nn/dropout.h"
#include "nn/onnx.h"
#include "nn/plan.h"
#include "operator_cases.h"

#define FOR_EACH_CASE(c)                                                                                               \
    for (const operator_case *(c) = OPERATOR_CASES; (c) < OPERATOR_CASES + COUNT(OPERATOR_CASES); (c)++)

static void expect_near(const operator_case *c, const char *what, double actual, double expected, double tolerance) {
    if (!(fabs(actual - expected) <= tolerance))
        fail_msg("%s: %s is %g, not %g", c->name, what, actual, expected);
}

static float value_at(const float *tensor, nn_shape shape, int y, int x, int channel, float outside) {
    const bool inside = y >= 0 && y < shape.height && x >= 0 && x < shape.width;
    return inside ? tensor[(y * shape.width + x) * shape.channels + channel] : outside;
}

static float defined_window(const nn_node *node, const float *weights, const float *input, nn_shape in, int y, int x,
                            int c) {
    const nn_window w = node->window;
    const int channels = node->shape.channels;
    float sum = w.bias ? weights[node->weight_count - channels + c] : 0, greatest = -INFINITY;
    for (int tap = 0; tap < w.kernel * w.kernel; tap++) {
        const int down = tap / w.kernel - w.pad, across = tap % w.kernel - w.pad;
        int row = y * w.stride + down, column = x * w.stride + across;
        if (node->op == NN_CONV_TRANSPOSE) {
            row = (y - down) % w.stride ? -1 : (y - down) / w.stride;
            column = (x - across) % w.stride ? -1 : (x - across) / w.stride;
        }
        for (int i = 0; nn_has_kernel(node) && i < in.channels; i++)
            sum += value_at(input, in, row, column, i, 0) * weights[(tap * in.channels + i) * channels + c];
        if (node->op == NN_AVERAGE_POOL)
            sum += value_at(input, in, row, column, c, 0) / (float)(w.kernel * w.kernel);
        if (node->op == NN_MAX_POOL)
            greatest = fmaxf(greatest, value_at(input, in, row, column, c, -INFINITY));
    }
    return node->op == NN_MAX_POOL ? greatest : sum;
}

/* One output of a node, straight from its definition. */
static float defined_output(const nn_graph *graph, const nn_node *node, float *const *tensors, int y, int x, int c) {
    const nn_shape in = graph->nodes[node->input].shape;
    const float *input = tensors[node->input], *w = graph->weights + node->weights;
    const int block = node->window.stride, n = node->shape.channels;
    switch (node->op) {
    case NN_BATCH_NORM:
        return (value_at(input, in, y, x, c, 0) - w[2 * n + c]) / sqrtf(w[3 * n + c] + node->epsilon) * w[c] + w[n + c];
    case NN_RELU:
        return fmaxf(value_at(input, in, y, x, c, 0), 0);
    case NN_ADD:
        return value_at(input, in, y, x, c, 0) + value_at(tensors[node->other], in, y, x, c, 0);
    case NN_UPSAMPLE:
        return plane_sample((plane){input + c, in.width, in.height, n}, (float)x / 2 - 0.25f, (float)y / 2 - 0.25f);
    case NN_PIXEL_SHUFFLE:
        return value_at(input, in, y / block, x / block, (y % block * block + x % block) * n + c, 0);
    case NN_CONCAT:
        return c < in.channels
                   ? value_at(input, in, y, x, c, 0)
                   : value_at(tensors[node->other], graph->nodes[node->other].shape, y, x, c - in.channels, 0);
    case NN_DROPOUT:
        return value_at(input, in, y, x, c, 0);
    default:
        return defined_window(node, w, input, in, y, x, c);
    }
}

/* The caller frees the result. */
static float *run_by_definition(const nn_graph *graph, const float *input) {
    float *tensors[NN_MAX_NODES] = {(float *)input};
    for (int i = 1; i < graph->count; i++) {
        const nn_shape shape = graph->nodes[i].shape;
        tensors[i] = floats_new(nn_size(shape));
        for (int at = 0; at < (int)nn_size(shape); at++)
            tensors[i][at] = defined_output(graph, &graph->nodes[i], tensors, at / shape.channels / shape.width,
                                            at / shape.channels % shape.width, at % shape.channels);
    }
    for (int i = 1; i + 1 < graph->count; i++)
        free(tensors[i]);
    return tensors[graph->count - 1];
}

static void expect_plan_gives(const operator_case *c, const nn_graph *graph, instruction_set isa, const float *input,
                              const float *expected, double tolerance) {
    nn_plan plan;
    assert_ok(nn_plan_make(graph, isa, &plan));
    float *arena = memcpy(floats_new(plan.arena_floats), input, nn_size(plan.input) * sizeof(float));
    const float *output = nn_plan_run(&plan, arena);
    for (size_t i = 0; i < nn_size(plan.output); i++)
        expect_near(c, isa_name(isa), output[i], expected[i], tolerance);
    free(arena);
    nn_plan_free(&plan);
}

TEST(plans_compute_what_the_operators_are_defined_as) {
    FOR_EACH_CASE(c) {
        nn_graph graph = operator_case_graph(c);
        assert_ok(graph.status);
        float *input = random_floats(nn_size(c->input), 1), *expected = run_by_definition(&graph, input);
        for (instruction_set isa = ISA_SCALAR; isa < ISA_COUNT && isa_runs_here(isa); isa++)
            expect_plan_gives(c, &graph, isa, input, expected, 1e-4);
        free(input), free(expected);
        nn_graph_free(&graph);
    }
}

/* With no dropout, and the running statistics set to one sample's own, training and running must agree. */
TEST(so_does_a_training_pass) {
    FOR_EACH_CASE(c) {
        nn_graph graph = operator_case_graph(c);
        for (int i = 0; i < graph.count; i++)
            graph.nodes[i].rate = 0;
        float *input = random_floats(nn_size(c->input), 1);
        tape t;
        assert_ok(tape_new(&graph, 1, isa_best(), &t));
        memcpy(t.values[0], input, nn_size(c->input) * sizeof(float));
        tape_forward(&t);
        for (const nn_node *node = graph.nodes; node < graph.nodes + graph.count; node++)
            for (size_t i = node->weight_count / 2; node->op == NN_BATCH_NORM && i < node->weight_count; i++)
                graph.weights[node->weights + i] = t.weight_gradients[node->weights + i];
        float *expected = run_by_definition(&graph, input);
        for (size_t i = 0; i < nn_size(nn_output_shape(&graph)); i++)
            expect_near(c, "an output", t.values[graph.count - 1][i], expected[i], 1e-3);
        free(input), free(expected);
        tape_free(&t);
        nn_graph_free(&graph);
    }
}

static double weighted_output(tape *t, const float *weights, size_t count) {
    tape_forward(t);
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += (double)weights[i] * t->values[t->graph->count - 1][i];
    return sum;
}

static void check_gradients(const operator_case *c, nn_graph *graph, tape *t, const float *pull, size_t outputs) {
    for (const nn_node *node = graph->nodes; node < graph->nodes + graph->count; node++) {
        const size_t trained = node->op == NN_BATCH_NORM ? node->weight_count / 2 : node->weight_count;
        double error = 0, size = 1; /* summed over a layer, since a step may cross a ReLU's corner */
        for (size_t i = node->weights + trained; i > node->weights; i -= 1 + (i - node->weights) / 16) {
            const float weight = graph->weights[i - 1], step = 5e-4f;
            graph->weights[i - 1] = weight + step;
            const double above = weighted_output(t, pull, outputs);
            graph->weights[i - 1] = weight - step;
            const double slope = (above - weighted_output(t, pull, outputs)) / (2 * step);
            graph->weights[i - 1] = weight;
            error += fabs(slope - t->weight_gradients[i - 1]);
            size += fabs(slope);
        }
        expect_near(c, "a layer's relative error", error / size, 0, 0.02);
    }
}

TEST(weight_gradients_match_finite_differences) {
    enum { SAMPLES = 3 };
    FOR_EACH_CASE(c) {
        nn_graph graph = operator_case_graph(c);
        const size_t in = SAMPLES * nn_size(c->input), out = SAMPLES * nn_size(nn_output_shape(&graph));
        float *input = random_floats(in, 1), *pull = random_floats(out, 2);
        tape t;
        assert_ok(tape_new(&graph, SAMPLES, isa_best(), &t));
        memcpy(t.values[0], input, in * sizeof(float));
        for (t.seed = 0; t.seed < 2; t.seed++) { /* the second pass shows that nothing is left over from the first */
            tape_forward(&t);
            memcpy(t.gradients[graph.count - 1], pull, out * sizeof(float));
            tape_backward(&t);
        }
        t.seed = 1;
        check_gradients(c, &graph, &t, pull, out);
        free(input), free(pull);
        tape_free(&t);
        nn_graph_free(&graph);
    }
}

TEST(dropout_drops_its_share_anew_for_each_pass_and_node) {
    enum { ELEMENTS = 100000 };
    const uint32_t seeds[] = {nn_dropout_seed(1, 5), nn_dropout_seed(2, 5), nn_dropout_seed(1, 6)};
    double mean = 0, dropped_by_all = 0;
    for (uint32_t i = 0; i < ELEMENTS; i++) {
        mean += nn_dropout_gain(seeds[0], i, 0.15f);
        float sum = 0;
        for (int k = 0; k < COUNT(seeds); k++)
            sum += nn_dropout_gain(seeds[k], i, 0.5f);
        dropped_by_all += sum == 0;
    }
    assert_near(mean / ELEMENTS, 1, 0.005);
    assert_near(dropped_by_all / ELEMENTS, 0.125, 0.005);
}

TEST(graphs_survive_onnx_in_either_precision) {
    FOR_EACH_CASE(c) {
        nn_graph graph = operator_case_graph(c), read;
        float *input = random_floats(nn_size(c->input), 1), *expected = run_by_definition(&graph, input);
        for (int half = 0; half < 2; half++) {
            byte_buffer bytes;
            assert_ok((half ? onnx_encode_half : onnx_encode)(&graph, &bytes));
            assert_ok(onnx_decode(bytes.data, bytes.size, &read));
            assert_int_equal(read.count, graph.count);
            for (int i = 0; i < graph.count; i++)
                assert_true(read.nodes[i].rate == graph.nodes[i].rate);
            expect_plan_gives(c, &read, isa_best(), input, expected, half ? 1e-2 : 1e-4);
            free(bytes.data);
            nn_graph_free(&read);
        }
        free(input), free(expected);
        nn_graph_free(&graph);
    }
}

/* Random weights, exported by PyTorch with a free batch size, nearest and linear upsampling, and a last softmax. The
 * numbers are PyTorch's own logits. */
TEST(a_u_net_from_pytorch_gives_what_pytorch_does) {
    static const float EVERY_37TH[] = {0.12431f, 0.03422f, 0.02807f, 0.02434f, 0.04410f, -0.00993f};
    nn_graph graph;
    assert_ok(model_load(NULL, FIXTURES "/pytorch_u_net.onnx", &graph, NULL));
    float input[8 * 12];
    for (int i = 0; i < COUNT(input); i++)
        input[i] = sinf((float)i);
    float *output = run_by_definition(&graph, input);
    for (int i = 0; i < COUNT(EVERY_37TH); i++)
        assert_near(output[37 * i], EVERY_37TH[i], 2e-5);
    free(output);
    nn_graph_free(&graph);
}

TEST(halves_round_to_the_nearest) {
    assert_true(half_to_float(0x3c00) == 1 && half_to_float(0xfbff) == -HALF_MAX && half_to_float(1) == 0x1p-24f);
    assert_false(isfinite(half_to_float(0x7e00)));
    for (uint16_t half = 0; half < 0x7bff; half++) {
        const float low = half_to_float(half), high = half_to_float(half + 1);
        assert_int_equal(half_from_float(mix(low, high, 0.49f)), half);
        assert_int_equal(half_from_float(-mix(low, high, 0.51f)), (half + 1) | 0x8000);
        assert_int_equal(half_from_float(mix(low, high, 0.5f)), half + half % 2);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plans_compute_what_the_operators_are_defined_as),
        cmocka_unit_test(so_does_a_training_pass),
        cmocka_unit_test(weight_gradients_match_finite_differences),
        cmocka_unit_test(dropout_drops_its_share_anew_for_each_pass_and_node),
        cmocka_unit_test(graphs_survive_onnx_in_either_precision),
        cmocka_unit_test(a_u_net_from_pytorch_gives_what_pytorch_does),
        cmocka_unit_test(halves_round_to_the_nearest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
