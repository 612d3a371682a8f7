/* The planner and ONNX files. bench/peers.py checks the same engine against ONNX Runtime. */
#include "support.h"

#include "base/memory.h"
#include "iris/models.h"
#include "lab/tape.h"
#include "nn/onnx.h"
#include "nn/plan.h"

/* With the running statistics set to one sample's own, the unfused training pass is a reference for the plan. */
TEST(a_plan_computes_its_graph_in_fewer_steps_and_less_memory) {
    nn_graph graph = graph_of_every_operator();
    const size_t in = nn_size(graph.nodes[0].shape);
    float *input = random_floats(in, 5);
    tape t;
    assert_ok(tape_new(&graph, 1, ISA_SCALAR, &t));
    memcpy(t.values[0], input, in * sizeof(float));
    tape_forward(&t);
    for (const nn_node *node = graph.nodes; node < graph.nodes + graph.count; node++)
        for (size_t i = node->weight_count / 2; node->op == NN_BATCH_NORM && i < node->weight_count; i++)
            graph.weights[node->weights + i] = t.weight_gradients[node->weights + i];

    for (instruction_set isa = ISA_SCALAR; isa < ISA_COUNT && isa_runs_here(isa); isa++) {
        nn_plan plan;
        assert_ok(nn_plan_make(&graph, isa, &plan));
        assert_int_equal(plan.count, 10);
        assert_true(plan.scratch < graph.tensor_floats / 3);
        float *arena = memcpy(floats_new(plan.arena_floats), input, in * sizeof(float));
        const float *output = nn_plan_run(&plan, arena);
        for (size_t i = 0; i < nn_size(plan.output); i++)
            assert_near(output[i], t.values[graph.count - 1][i], 1e-3);
        free(arena);
        nn_plan_free(&plan);
    }
    free(input);
    tape_free(&t);
    nn_graph_free(&graph);
}

TEST(a_graph_survives_onnx_and_no_part_of_the_file_passes_for_it) {
    nn_graph graph = graph_of_every_operator(), read;
    byte_buffer bytes;
    assert_ok(onnx_encode(&graph, &bytes));
    assert_ok(onnx_decode(bytes.data, bytes.size, &read));
    assert_int_equal(read.count, graph.count);
    assert_int_equal(nn_multiply_adds(&read), nn_multiply_adds(&graph));
    assert_memory_equal(read.weights, graph.weights, graph.weight_count * sizeof(float));
    nn_graph_free(&read);
    for (size_t size = 0; size < bytes.size - 8; size += 97)
        assert_int_equal(onnx_decode(bytes.data, size, &read), LIMBUS_BAD_MODEL);

    memcpy(memmem(bytes.data, bytes.size, "Relu", 4), (char[]){'T', 'a', 'n', 'h'}, 4);
    assert_int_equal(onnx_decode(bytes.data, bytes.size, &read), LIMBUS_BAD_MODEL);
    assert_contains(limbus_last_error(), "'Tanh'");
    free(bytes.data);
    nn_graph_free(&graph);
}

TEST(a_model_from_another_writer_opens) {
    nn_graph graph;
    assert_ok(model_load(NULL, FIXTURES "/every_operator.onnx", &graph, NULL));
    assert_true(nn_same_shape(nn_output_shape(&graph), (nn_shape){12, 8, 1}));
    nn_graph_free(&graph);
}

TEST(deeply_nested_onnx_is_refused_without_exhausting_the_stack) {
    enum { LEVELS = 150000, HEADER = 4, SIZE = LEVELS * HEADER };
    uint8_t *bytes = malloc(SIZE);
    for (size_t level = 0; level < LEVELS; level++) { /* model.graph, then node, attribute, graph, node, ... */
        const int field = level == 0 ? 7 : (int[]){6, 1, 5}[level % 3];
        const size_t rest = SIZE - (level + 1) * HEADER;
        memcpy(bytes + level * HEADER,
               (uint8_t[]){(uint8_t)(field << 3 | 2), (uint8_t)(rest | 128), (uint8_t)(rest >> 7 | 128),
                           (uint8_t)(rest >> 14)},
               HEADER);
    }
    nn_graph graph;
    assert_int_equal(onnx_decode(bytes, SIZE, &graph), LIMBUS_BAD_MODEL);
    free(bytes);
}

TEST(an_oversized_graph_is_refused) {
    nn_graph graph = {0};
    int x = nn_input(&graph, (nn_shape){64, 64, 1});
    for (int i = 0; i < 40; i++)
        x = nn_upsample(&graph, x);
    assert_int_equal(graph.status, LIMBUS_BAD_MODEL);
    assert_contains(limbus_last_error(), "size limit");
    nn_graph_free(&graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_plan_computes_its_graph_in_fewer_steps_and_less_memory),
        cmocka_unit_test(a_graph_survives_onnx_and_no_part_of_the_file_passes_for_it),
        cmocka_unit_test(a_model_from_another_writer_opens),
        cmocka_unit_test(deeply_nested_onnx_is_refused_without_exhausting_the_stack),
        cmocka_unit_test(an_oversized_graph_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
