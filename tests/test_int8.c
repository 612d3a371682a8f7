/* Networks in 8 bits: close to float, and the same on every processor. test_kernels.c compares the variants. */
#include "support.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/memory.h"
#include "nn/plan.h"
#include "operator_cases.h"
#include "random_graphs.h"

static const nn_op OPS[] = {NN_CONV,     NN_CONV_TRANSPOSE, NN_BATCH_NORM,   NN_UPSAMPLE,
                            NN_MAX_POOL, NN_AVERAGE_POOL,   NN_PIXEL_SHUFFLE};

typedef limbus_status planner(const nn_graph *, instruction_set, nn_plan *);

static float *run(planner *make, const nn_graph *graph, instruction_set isa, const float *input) {
    nn_plan plan;
    assert_ok(graph->status);
    assert_ok(make(graph, isa, &plan));
    float *arena = memcpy(floats_new(plan.arena_floats), input, nn_size(plan.input) * sizeof(float));
    const float *output = nn_plan_run(&plan, arena);
    memmove(arena, output, nn_size(plan.output) * sizeof(float));
    nn_plan_free(&plan);
    return arena;
}

/* The worst error, as a share of the largest output. */
static float error_of_int8(const nn_graph *graph, instruction_set isa, const float *input) {
    float *exact = run(nn_plan_make, graph, isa_best(), input), *rounded = run(nn_plan_make_int8, graph, isa, input);
    float worst = 0, largest = 1e-30f;
    for (size_t i = 0; i < nn_size(nn_output_shape(graph)); i++) {
        assert_true(isfinite(rounded[i]));
        worst = max_float(worst, fabsf(rounded[i] - exact[i]));
        largest = max_float(largest, fabsf(exact[i]));
    }
    free(exact);
    free(rounded);
    return worst / largest;
}

TEST(every_operator_stays_close_to_float) {
    rng r = random_stream(2, 0);
    for (int trial = 0; trial < COUNT(OPERATOR_CASES) + 10 * COUNT(OPS); trial++) {
        nn_graph graph = trial < COUNT(OPERATOR_CASES) ? operator_case_graph(&OPERATOR_CASES[trial])
                                                       : random_graph_around(OPS[trial % COUNT(OPS)], &r);
        float *input = random_floats(nn_size(graph.nodes[0].shape), trial);
        const float error = error_of_int8(&graph, isa_best(), input);
        if (!(error < 0.05f))
            fail_msg("trial %d is off by %g of its range", trial, error);
        free(input);
        nn_graph_free(&graph);
    }
}

/* Equal weights on equal inputs are what would overflow 16 bits. The inputs' size must not matter. */
TEST(no_weights_or_inputs_overflow_or_clip) {
    static const float LEVELS[] = {1, -1, 1e-8f, -3e12f, 0};
    float input[7 * 9 * 16];
    for (int trial = 0; trial < 2 * COUNT(LEVELS); trial++) {
        nn_graph graph = {0};
        nn_conv(&graph, nn_input(&graph, (nn_shape){7, 9, 16}), 3, (nn_window){3, 1, 1, false});
        for (size_t i = 0; i < graph.weight_count; i++)
            graph.weights[i] = trial % 2 ? -0.3f : 0.3f;
        for (int i = 0; i < COUNT(input); i++)
            input[i] = LEVELS[trial / 2];
        for (instruction_set isa = ISA_SCALAR; isa < ISA_COUNT && isa_runs_here(isa); isa++)
            assert_near(error_of_int8(&graph, isa, input), 0, 0.005);
        nn_graph_free(&graph);
    }
}

TEST(a_tall_input_is_convolved_in_bands_without_seams) {
    for (int stride = 1; stride <= 2; stride++) {
        nn_graph graph = {0};
        const int x = nn_conv(&graph, nn_input(&graph, (nn_shape){67, 531, 1}), 12, (nn_window){5, 1, 2, true});
        nn_conv(&graph, x, 2, (nn_window){3, stride, 1, true});
        rng r = random_stream(3, 0);
        fill_exactly(graph.weights, graph.weight_count, &r);
        float *input = random_floats(nn_size(graph.nodes[0].shape), 1);
        assert_near(error_of_int8(&graph, isa_best(), input), 0, 0.03);
        free(input);
        nn_graph_free(&graph);
    }
}

TEST(a_graph_too_wide_for_int8_runs_in_float) {
    nn_graph graph = {0};
    nn_conv(&graph, nn_input(&graph, (nn_shape){1, 2, 3}), 5000, (nn_window){1, 1, 0, true});
    rng r = random_stream(4, 0);
    fill_exactly(graph.weights, graph.weight_count, &r);
    assert_near(error_of_int8(&graph, isa_best(), (float[]){1, 2, 3, 4, 5, 6}), 0, 0);
    nn_graph_free(&graph);
}

/* The hash was taken on x86, and arm64 must give it too. It changes whenever rounding is changed on purpose. */
TEST(every_architecture_gives_the_same_bits) {
    uint64_t hashes[4 * COUNT(OPS)];
    for (int trial = 0; trial < COUNT(hashes); trial++) {
        rng r = random_stream(5, trial);
        nn_graph graph = random_graph_around(OPS[trial % COUNT(OPS)], &r);
        float *input = floats_new(nn_size(graph.nodes[0].shape));
        fill_exactly(input, nn_size(graph.nodes[0].shape), &r);
        float *output = run(nn_plan_make_int8, &graph, isa_best(), input);
        for (size_t i = 0; i < nn_size(nn_output_shape(&graph)); i++)
            output[i] += 0.0f; /* so that -0 is 0 */
        hashes[trial] = hash_bytes(output, nn_size(nn_output_shape(&graph)) * sizeof(float));
        free(input), free(output);
        nn_graph_free(&graph);
    }
    assert_int_equal(hash_bytes(hashes, sizeof hashes), 0xdaddb04eb50550f5u);
}

static limbus_template template_of(const limbus_image *image, limbus_settings settings) {
    limbus_engine *e;
    limbus_workspace *w;
    limbus_sample sample;
    assert_ok(limbus_engine_open(&settings, &e));
    assert_ok(limbus_workspace_open(e, &w));
    assert_ok(limbus_make_sample(w, image, &sample));
    limbus_workspace_close(w);
    limbus_engine_close(e);
    return sample.eyes[0];
}

/* The stored template was made in float, on x86. */
TEST(each_instruction_set_makes_the_same_template_and_it_matches_a_stored_one) {
    limbus_image image;
    byte_buffer stored;
    assert_ok(limbus_image_read(FIXTURES "/eye.png", &image));
    assert_ok(file_read(FIXTURES "/eye.open.v1.template", LIMBUS_TEMPLATE_BYTES, &stored));
    limbus_settings settings = limbus_default_settings();
    settings.model_set = "open";
    const limbus_template best = template_of(&image, settings);
    for (instruction_set isa = ISA_VECTOR; isa < isa_best(); isa++) {
        settings.instruction_set = isa_name(isa);
        const limbus_template other = template_of(&image, settings);
        assert_memory_equal(&other, &best, sizeof best);
    }
    limbus_engine *e;
    limbus_comparison comparison;
    assert_ok(limbus_engine_open(&settings, &e));
    assert_ok(limbus_compare(e, &best, (const limbus_template *)stored.data, &comparison));
    assert_near(comparison.distance, 0, 0.1);
    limbus_engine_close(e);
    free(stored.data);
    limbus_image_free(&image);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_operator_stays_close_to_float),
        cmocka_unit_test(no_weights_or_inputs_overflow_or_clip),
        cmocka_unit_test(a_tall_input_is_convolved_in_bands_without_seams),
        cmocka_unit_test(a_graph_too_wide_for_int8_runs_in_float),
        cmocka_unit_test(every_architecture_gives_the_same_bits),
        cmocka_unit_test(each_instruction_set_makes_the_same_template_and_it_matches_a_stored_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
