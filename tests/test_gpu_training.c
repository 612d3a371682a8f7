/* The GPU's training, against the CPU's. */
#include "gpu_support.h"

#include "base/memory.h"
#include "cuda/training.h"
#include "lab/map_loss.h"
#include "lab/optimiser.h"
#include "lab/tape.h"
#include "operator_cases.h"

enum { SAMPLES = 3, SEED = 5 };

static int compare_pass(const gpu_training_module *gpu, const operator_case *c, bool exact) {
    nn_graph graph = operator_case_graph(c);
    const int last = graph.count - 1;
    const size_t in = SAMPLES * nn_size(c->input), out = SAMPLES * nn_size(nn_output_shape(&graph));
    float *input = random_floats(in, 1), *pull = random_floats(out, 2), *output = floats_new(out);
    float *moments = floats_new(2 * graph.weight_count), *gradients = floats_new(graph.weight_count);
    tape t;
    assert_ok(tape_new(&graph, SAMPLES, isa_best(), &t));
    t.seed = SEED;
    memcpy(t.values[0], input, in * sizeof(float));
    tape_forward(&t);
    memcpy(t.gradients[last], pull, out * sizeof(float));
    tape_backward(&t);

    gpu_learner *learner;
    assert_gpu(gpu->open(&graph, moments, (gpu_learner_settings){.samples = SAMPLES, .exact = exact}, &learner));
    for (uint32_t seed = SEED - 1; seed <= SEED; seed++) { /* the second pass shows that the first leaves nothing */
        assert_gpu(gpu->forward(learner, input, seed, output));
        assert_gpu(gpu->backward(learner, pull, gradients));
    }
    /* Rounding to bfloat16 changes the winners of some pools and ReLUs, and with them whole gradients. */
    const int misses =
        count_miss(c->name, "outputs", relative_error(output, t.values[last], out, 0), exact ? 1e-4 : 0.02) +
        count_miss(c->name, "gradients", relative_error(gradients, t.weight_gradients, graph.weight_count, 0),
                   exact ? 1e-4 : 0.2);
    gpu->close(learner);
    free(input), free(pull), free(output), free(moments), free(gradients);
    tape_free(&t);
    nn_graph_free(&graph);
    return misses;
}

TEST(every_operator_has_the_cpus_outputs_and_gradients) {
    const gpu_training_module *gpu = gpu_module_or_skip(GPU_TRAINING_MODULE);
    int misses = 0;
    for (int i = 0; i < 2 * COUNT(OPERATOR_CASES); i++)
        misses += compare_pass(gpu, &OPERATOR_CASES[i / 2], i % 2);
    assert_int_equal(misses, 0);
}

/* Wide enough for vector loads, and for two sizes of Muon's matrices. */
static void case_trainable(nn_graph *g, int x, const operator_case *c) {
    x = nn_conv(g, x, 16, c->window);
    for (int layer = 0; layer < 3; layer++)
        x = nn_concat(g, x, nn_conv(g, nn_relu(g, nn_batch_norm(g, x, 1e-3f)), layer ? 8 : 72, c->window));
    case_pointwise(g, nn_relu(g, nn_batch_norm(g, x, 1e-3f)), c->channels);
}

static int compare_steps(const gpu_training_module *gpu, const char *name, int maps, gpu_learner_settings settings) {
    enum { STEPS = 3 };
    const float rate = 0.001f, decay = 0.5f;
    const operator_case c = {name, {8, 16, 4}, case_trainable, maps, {3, 1, 1, false}, 0};
    nn_graph graph = operator_case_graph(&c);
    const shard s = {.count = SAMPLES, .input = c.input, .output = nn_output_shape(&graph)};
    const size_t in = SAMPLES * nn_size(s.input), labels = SAMPLES * map_label_floats(s.output),
                 count = graph.weight_count;
    float *start = memcpy(floats_new(count), graph.weights, count * sizeof(float));
    float *weights = floats_new(count), *moments = floats_new(2 * count), *host, expected[STEPS], losses[STEPS];
    tape t;
    optimiser o;
    gpu_learner *learner;
    assert_ok(tape_new(&graph, SAMPLES, isa_best(), &t));
    assert_ok(optimiser_new(&graph, settings.optimiser, decay, &o));
    assert_gpu(gpu->open(&graph, o.moments, settings, &learner));
    assert_gpu(gpu->host_floats(learner, STEPS * (in + labels), &host));
    rng random = random_stream(3, 0);
    for (int step = 0; step < STEPS; step++, host += in + labels) {
        for (size_t i = 0; i < in + labels; i++)
            host[i] = uniform(&random, 0, 1);
        shard drawn = s;
        drawn.labels = host + in;
        memcpy(t.values[0], host, in * sizeof(float));
        tape_forward(&t);
        expected[step] =
            (settings.classes ? class_loss : map_loss)(&drawn, t.values[graph.count - 1], t.gradients[graph.count - 1]);
        tape_backward(&t);
        optimiser_step(&o, &graph, t.weight_gradients, rate);
        assert_gpu(gpu->queue_step(
            learner, (gpu_step){host, drawn.labels, &losses[step], 0, step_sizes_at(o.kind, decay, o.steps, rate)}));
    }
    assert_gpu(gpu->fetch(learner, weights, moments));
    for (size_t i = 0; i < count; i++) {
        weights[i] -= start[i];
        graph.weights[i] -= start[i];
    }
    int misses = count_miss(name, "losses", relative_error(losses, expected, STEPS, 0), 1e-4) +
                 count_miss(name, "moments", relative_error(moments, o.moments, 2 * count, 0), 0.01);
    for (const nn_node *node = graph.nodes; node < graph.nodes + graph.count; node++)
        misses += count_miss(
            name, "a layer's change",
            relative_error(weights + node->weights, graph.weights + node->weights, node->weight_count, 1e-6), 0.05);
    gpu->close(learner);
    free(start), free(weights), free(moments);
    optimiser_free(&o);
    tape_free(&t);
    nn_graph_free(&graph);
    return misses;
}

TEST(whole_steps_move_the_weights_as_the_cpus_do) {
    const gpu_training_module *gpu = gpu_module_or_skip(GPU_TRAINING_MODULE);
    const int misses =
        compare_steps(gpu, "AdamW, one map", 1, (gpu_learner_settings){SAMPLES, OPTIMISER_ADAMW, false, true}) +
        compare_steps(gpu, "SGD, two classes", 2, (gpu_learner_settings){SAMPLES, OPTIMISER_SGD, true, true}) +
        compare_steps(gpu, "Muon, four maps", 4, (gpu_learner_settings){SAMPLES, OPTIMISER_MUON, false, true}) +
        compare_steps(gpu, "Muon, four classes", 4, (gpu_learner_settings){SAMPLES, OPTIMISER_MUON, true, true});
    assert_int_equal(misses, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_operator_has_the_cpus_outputs_and_gradients),
        cmocka_unit_test(whole_steps_move_the_weights_as_the_cpus_do),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
