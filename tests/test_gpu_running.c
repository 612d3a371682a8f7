/* The GPU's networks, masks and templates, against the CPU's. */
#include "gpu_support.h"

#include "base/memory.h"
#include "cuda/running.h"
#include "iris/models.h"
#include "nn/plan.h"
#include "operator_cases.h"

/* Samples differ in their inputs; the CPU checks the first and the last. */
static int compare_network(const gpu_running_module *gpu, const char *name, nn_graph graph, int samples) {
    nn_plan plan;
    gpu_network *network;
    double seconds;
    assert_ok(nn_plan_make(&graph, isa_best(), &plan));
    const size_t in = nn_size(plan.input), out = nn_size(plan.output);
    float *inputs = random_floats(samples * in, 1), *outputs = floats_new(samples * out),
          *arena = floats_new(plan.arena_floats);
    assert_gpu(gpu->open_network(&plan.fused, plan.input, &network));
    assert_gpu(gpu->time_network(network, samples, 1, inputs, outputs, &seconds));
    int misses = 0;
    for (int i = 0; i < samples; i += max_int(samples - 1, 1)) {
        memcpy(arena, inputs + i * in, in * sizeof(float));
        misses +=
            count_miss(name, "outputs", relative_error(outputs + i * out, nn_plan_run(&plan, arena), out, 0), 0.005);
    }
    gpu->close_network(network);
    free(inputs), free(outputs), free(arena);
    nn_plan_free(&plan);
    nn_graph_free(&graph);
    return misses;
}

TEST(every_operator_and_network_gives_the_cpus_outputs) {
    const gpu_running_module *gpu = gpu_module_or_skip(GPU_RUNNING_MODULE);
    int misses = 0;
    for (int i = 0; i < 2 * COUNT(OPERATOR_CASES); i++) /* few samples and many take different kernels */
        misses += compare_network(gpu, OPERATOR_CASES[i / 2].name, operator_case_graph(&OPERATOR_CASES[i / 2]),
                                  i % 2 ? 2001 : 3);
    for (int i = 0; i < 2 * ROLE_COUNT; i++) {
        nn_graph graph;
        assert_ok(model_load(NULL, role_name(i / 2), &graph, NULL));
        misses += compare_network(gpu, role_name(i / 2), graph, i % 2 ? 300 : 1);
    }
    assert_int_equal(misses, 0);
}

TEST(the_papers_networks_give_the_cpus_outputs) {
    static const char *const NAMES[] = {"segdensenet", "densenet10", "ccnet", "unet-xxs"};
    const gpu_running_module *gpu = gpu_module_or_skip(GPU_RUNNING_MODULE);
    if (!builtin_model_named(NULL, NAMES[0]))
        skip(); /* the open set lacks them */
    int misses = 0;
    for (int i = 0; i < COUNT(NAMES); i++) {
        nn_graph graph;
        assert_ok(model_load(NULL, NAMES[i], &graph, NULL));
        misses += compare_network(gpu, NAMES[i], graph, 2);
    }
    assert_int_equal(misses, 0);
}

static limbus_engine *engine_on(const char *device) {
    limbus_settings settings = limbus_default_settings();
    settings.device = device;
    settings.float_networks = true;
    limbus_engine *opened;
    assert_ok(limbus_engine_open(&settings, &opened));
    return opened;
}

typedef struct {
    limbus_status status;
    limbus_irises irises;
    limbus_template code;
} reading;

static void read_image(const limbus_engine *reader, const limbus_image *image, reading *r) {
    limbus_workspace *own = NULL;
    r->status = limbus_workspace_open(reader, &own);
    if (!r->status)
        r->status = limbus_segment(own, image, &r->irises);
    if (!r->status)
        r->status = limbus_encode(own, image, &r->irises.irises[0], &r->code);
    limbus_workspace_close(own);
}

static double mask_overlap(const limbus_image *image, const reading readings[2]) {
    limbus_image masks[2];
    int both = 0, either = 0;
    for (int k = 0; k < 2; k++) {
        assert_ok(image_new(image->width, image->height, &masks[k]));
        assert_ok(limbus_draw_mask(&readings[k].irises, &masks[k]));
    }
    for (int y = 0; y < image->height; y++)
        for (int x = 0; x < image->width; x++) {
            both += image_row(&masks[0], y)[x] && image_row(&masks[1], y)[x];
            either += image_row(&masks[0], y)[x] || image_row(&masks[1], y)[x];
        }
    limbus_image_free(&masks[0]), limbus_image_free(&masks[1]);
    return (double)both / either;
}

/* With a thread for each image, so that batches form. */
TEST(masks_and_templates_are_the_cpus) {
    enum { IMAGES = 24 };
    gpu_module_or_skip(GPU_RUNNING_MODULE);
    limbus_engine *engines[] = {engine_on("cpu"), engine_on("cuda")};
    limbus_image images[IMAGES] = {filmed_face((film_script){.person = 1})};
    for (int i = 1; i < IMAGES; i++)
        images[i] = captured_eye((eye_scene){.identity = i}, 35 + 11 * (float)i, 0);
    static reading readings[IMAGES][2];
    for (int k = 0; k < 2; k++) {
#pragma omp parallel for num_threads(IMAGES)
        for (int i = 0; i < IMAGES; i++)
            read_image(engines[k], &images[i], &readings[i][k]);
    }
    int misses = 0;
    for (int i = 0; i < IMAGES; i++) {
        assert_int_equal(readings[i][0].status, LIMBUS_OK);
        assert_int_equal(readings[i][1].status, LIMBUS_OK);
        assert_int_equal(readings[i][0].irises.count, readings[i][1].irises.count);
        limbus_comparison itself, across;
        assert_ok(limbus_compare(engines[0], &readings[i][0].code, &readings[i][0].code, &itself));
        assert_ok(limbus_compare(engines[0], &readings[i][0].code, &readings[i][1].code, &across));
        misses += count_miss("an eye", "its mask", 1 - mask_overlap(&images[i], readings[i]), 0.003) +
                  count_miss("an eye", "its overlap", fabsf(across.overlap - itself.overlap), 0.01) +
                  count_miss("an eye", "its code", across.distance - itself.distance, 0.02);
        limbus_image_free(&images[i]);
    }
    assert_int_equal(misses, 0);
    limbus_engine_close(engines[0]), limbus_engine_close(engines[1]);
}

TEST(an_unknown_or_absent_device_is_named) {
    limbus_settings settings = limbus_default_settings();
    limbus_engine *opened;
    settings.device = "tpu";
    assert_int_equal(limbus_engine_open(&settings, &opened), LIMBUS_BAD_ARGUMENT);
    assert_contains(limbus_last_error(), "'tpu'");
    const void *module;
    assert_int_equal(device_module("cuda", "absent.so", &module), LIMBUS_NO_DEVICE);
    assert_contains(limbus_last_error(), "no GPU found");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_operator_and_network_gives_the_cpus_outputs),
        cmocka_unit_test(the_papers_networks_give_the_cpus_outputs),
        cmocka_unit_test(masks_and_templates_are_the_cpus),
        cmocka_unit_test(an_unknown_or_absent_device_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
