/* The papers' networks as recipes build them, the weights that they import, and the samples that they are shown. */
#include "support.h"

#include "base/memory.h"
#include "iris/networks.h"
#include "lab/architectures.h"
#include "lab/crops.h"
#include "lab/faces.h"
#include "lab/map_loss.h"
#include "lab/safetensors.h"
#include "lab/views.h"

static nn_graph built(network_kind network, training_task task) {
    nn_graph graph;
    assert_ok(build_network(&(recipe){.task = task, .network = network}, &graph));
    return graph;
}

TEST(the_networks_have_the_published_sizes) {
    nn_graph ccnet = built(NETWORK_CCNET, TASK_SEGMENTER), xxs = built(NETWORK_UNET_XXS, TASK_FINDER);
    nn_graph dense = built(NETWORK_DENSENET10, TASK_SEGMENTER);
    assert_int_equal(nn_trained_count(&ccnet), 122514);
    assert_near(nn_trained_count(&xxs) / 28146.0, 1, 0.02);
    assert_near(nn_parameter_count(&dense) / 210732.0, 1, 0.02);
    assert_true(nn_same_shape(nn_output_shape(&dense), (nn_shape){240, 320, CLASS_COUNT}));
    nn_graph_free(&ccnet), nn_graph_free(&xxs), nn_graph_free(&dense);
}

static void put_tensor(json_t *header, const char *layer, const char *part, json_t *shape, int start) {
    json_int_t size = 2;
    for (size_t i = 0; i < json_array_size(shape); i++)
        size *= json_integer_value(json_array_get(shape, i));
    char name[128];
    snprintf(name, sizeof name, "features.%s.%s", layer, part);
    json_object_set_new(
        header, name,
        json_pack("{s:s, s:o, s:[i, I]}", "dtype", "F16", "shape", shape, "data_offsets", 2 * start, 2 * start + size));
}

static void put_layer(json_t *header, const char *scope, const char *number, int inputs, int channels, int side) {
    static const char *const PARTS[] = {"weight", "bias", "running_mean", "running_var"};
    char name[64];
    snprintf(name, sizeof name, "%sconv%s", scope, number);
    put_tensor(header, name, "weight", json_pack("[iiii]", channels, inputs, side, side), 0);
    snprintf(name, sizeof name, "%snorm%s", scope, number);
    for (int part = 0; part < COUNT(PARTS); part++)
        put_tensor(header, name, PARTS[part], json_pack("[i]", side == 7 ? channels : inputs), 100 * part);
}

/* torchvision's names and shapes. The tensors overlap in one run of halves that counts from 0 to 1023, over and over.
 */
static void write_densenet121(const char *path, const char *left_out) {
    enum { HALVES = 1024 * 512 };
    json_t *header = json_object();
    put_layer(header, "", "0", 3, 64, 7);
    put_layer(header, "", "5", 1024, 1, 1);
    for (int block = 1, channels = 64; block <= 4; block++, channels /= 2) {
        char scope[48];
        for (int layer = 1; layer <= (int[]){0, 6, 12, 24, 16}[block]; layer++, channels += 32) {
            snprintf(scope, sizeof scope, "denseblock%d.denselayer%d.", block, layer);
            put_layer(header, scope, "1", channels, 128, 1);
            put_layer(header, scope, "2", 128, 32, 3);
        }
        snprintf(scope, sizeof scope, "transition%d.", block);
        put_layer(header, scope, "", channels, channels / 2, 1);
    }
    json_object_del(header, left_out);
    FILE *file = fopen(path, "wb");
    fwrite(&(uint64_t){json_dumpb(header, NULL, 0, 0)}, sizeof(uint64_t), 1, file);
    json_dumpf(header, file, 0);
    for (int i = 0; i < HALVES; i++)
        fwrite(&(uint16_t){half_from_float((float)(i % 1024))}, 2, 1, file);
    fclose(file);
    json_decref(header);
}

TEST(segdensenet_starts_from_imagenet_weights) {
    const recipe r = {.task = TASK_SEGMENTER, .network = NETWORK_SEGDENSENET, .imagenet = "imagenet.safetensors"};
    nn_graph graph;
    write_densenet121(r.imagenet, "");
    assert_ok(build_network(&r, &graph));
    assert_true(nn_same_shape(nn_output_shape(&graph), (nn_shape){224, 224, 1}));
    const size_t heads = 9 * (256 + 512 + 1024 + 1024) + 4, enlargements = 16 + 64 + 256 + 64 + 1;
    assert_int_equal(nn_trained_count(&graph), 6953856 + heads + enlargements); /* DenseNet-121 less its classifier */
    const float *stem = graph.weights + graph.nodes[1].weights, *norm = graph.weights + graph.nodes[2].weights;
    assert_true(stem[((4 * 7 + 6) * 3 + 2) * 64 + 5] == ((5 * 3 + 2) * 7 + 4) * 7 + 6); /* row 4, column 6, 2 -> 5 */
    assert_true(norm[7] == 7 && norm[64 + 7] == 107 && norm[2 * 64 + 7] == 207 && norm[3 * 64 + 7] == 307);
    nn_graph_free(&graph);

    write_densenet121(r.imagenet, "features.denseblock4.denselayer16.norm2.bias");
    assert_int_equal(build_network(&r, &graph), LIMBUS_BAD_MODEL);
    assert_contains(limbus_last_error(), "denselayer16.norm2.bias");
}

TEST(a_damaged_safetensors_file_names_its_fault) {
    static const char *const CASES[][2] = {
        {"\"F32\", \"shape\": [2], \"data_offsets\": [0, 8]", NULL},
        {"\"BF16\", \"shape\": [2], \"data_offsets\": [0, 4]", "BF16"},
        {"\"F32\", \"shape\": [2, 1], \"data_offsets\": [0, 8]", "shape"},
        {"\"F32\", \"shape\": [2], \"data_offsets\": [4, 12]", "cut short"},
        {"\"F32\", \"shape\": [2], \"data_offsets\": [-8, 0]", "damaged"},
        {"\"F32\", \"shape\": [2], \"data_offsets\": [0, 8", "not a safetensors"},
    };
    for (int i = 0; i < COUNT(CASES); i++) {
        char file[256];
        const uint64_t length = snprintf(file + 8, 200, "{\"w\": {\"dtype\": %s}}", CASES[i][0]);
        memcpy(file, &length, sizeof length);
        memcpy(file + 8 + length, (float[]){1.5f, -2}, 8);
        safetensors tensors;
        stored_numbers numbers;
        if (safetensors_parse((byte_buffer){(uint8_t *)file, length + 16}, &tensors) ||
            safetensors_find(&tensors, "w", (int[]){2}, 1, &numbers))
            assert_contains(limbus_last_error(), CASES[i][1] ? CASES[i][1] : "no error");
        else
            assert_true(!CASES[i][1] && stored_number(numbers, 1) == -2);
        json_decref(tensors.header);
    }
}

static const dataset RENDERED = {.sources = {{.kind = SOURCE_RENDERED, .share = 1}}, .count = 1};

static shard drawn(objective goal, nn_shape in, nn_shape out, int count) {
    shard s = {count, in, out, floats_new(count * nn_size(in)), floats_new(count * goal.label_floats), {0}, {0}};
    assert_ok(canvas_new(in.width, in.height, &s.canvas));
    assert_ok(canvas_new(in.width, in.height, &s.patch));
    rng random = random_stream(3, 0);
    goal.draw(goal.data, false, &random, &s);
    canvas_free(&s.canvas), canvas_free(&s.patch);
    return s;
}

TEST(the_four_classes_lie_on_what_they_name) {
    const nn_shape in = {48, 64, 3}, out = {48, 64, CLASS_COUNT};
    objective goal;
    assert_ok(view_objective(&RENDERED, out, &goal));
    const shard s = drawn(goal, in, out, 40);
    double areas[CLASS_COUNT] = {0}, greys[CLASS_COUNT] = {0};
    for (int i = 0; i < s.count * 48 * 64; i++) {
        const float *classes = s.labels + i / (48 * 64) * goal.label_floats + i % (48 * 64) * CLASS_COUNT;
        assert_near(classes[0] + classes[1] + classes[2] + classes[3], 1, 1e-5);
        assert_true(s.inputs[3 * i] == s.inputs[3 * i + 2]);
        for (int k = 0; k < CLASS_COUNT; k++) {
            areas[k] += classes[k];
            greys[k] += classes[k] * s.inputs[3 * i];
        }
    }
    assert_true(greys[CLASS_PUPIL] / areas[CLASS_PUPIL] + 0.3 < greys[CLASS_IRIS] / areas[CLASS_IRIS]);
    assert_true(greys[CLASS_IRIS] / areas[CLASS_IRIS] + 0.7 < greys[CLASS_SCLERA] / areas[CLASS_SCLERA]);
    free(s.inputs), free(s.labels);
}

TEST(a_whole_view_finder_is_taught_both_eyes_as_one_class) {
    const nn_shape in = {120, 160, 1}, out = {120, 160, 2};
    const objective goal = finder_objective(&RENDERED, out);
    const shard s = drawn(goal, in, out, 12);
    int with_discs = 0;
    for (const float *labels = s.labels; labels < s.labels + s.count * goal.label_floats; labels += goal.label_floats) {
        float area = 0;
        for (size_t i = 1; i < nn_size(out); i += 2)
            area += labels[i];
        with_discs += area > 10;
        assert_true(labels[nn_size(out)] == 0 && labels[nn_size(out) + 1] == 1);
    }
    assert_true(with_discs >= 9 && goal.loss == class_loss);
    free(s.inputs), free(s.labels);
}

TEST(a_crop_is_a_part_of_the_whole_sample_for_the_same_weights) {
    enum { SIDE = 32 };
    nn_graph graph = built(NETWORK_UNET_XXS, TASK_SEGMENTER), part;
    const nn_shape in = graph.nodes[0].shape, out = nn_output_shape(&graph);
    objective whole, cropped;
    cropper memory;
    assert_ok(view_objective(&RENDERED, out, &whole));
    assert_ok(crop_objective(whole, &graph, SIDE, &memory, &part, &cropped));
    assert_memory_equal(part.weights, graph.weights, graph.weight_count * sizeof(float));
    const shard all = drawn(whole, in, out, 1), some = drawn(cropped, part.nodes[0].shape, nn_output_shape(&part), 1);
    int places = 0;
    for (int at = 0; at <= (in.height - SIDE + 1) * in.width - SIDE; at++) {
        bool same = true;
        for (int y = 0; y < SIDE && same; y++)
            for (int x = 0; x < SIDE; x++)
                same &= some.inputs[y * SIDE + x] == all.inputs[at + y * in.width + x] &&
                        some.labels[2 * (y * SIDE + x) + 1] == all.labels[2 * (at + y * in.width + x) + 1];
        places += same;
    }
    assert_int_equal(places, 1);
    assert_true(some.labels[2 * SIDE * SIDE + 1] == 1);
    nn_graph_free(&part);
    assert_int_equal(crop_objective(whole, &graph, 36, &memory, &part, &cropped), LIMBUS_BAD_ARGUMENT);
    free(all.inputs), free(all.labels), free(some.inputs), free(some.labels);
    nn_graph_free(&graph), nn_graph_free(&part);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_networks_have_the_published_sizes),
        cmocka_unit_test(segdensenet_starts_from_imagenet_weights),
        cmocka_unit_test(a_damaged_safetensors_file_names_its_fault),
        cmocka_unit_test(the_four_classes_lie_on_what_they_name),
        cmocka_unit_test(a_whole_view_finder_is_taught_both_eyes_as_one_class),
        cmocka_unit_test(a_crop_is_a_part_of_the_whole_sample_for_the_same_weights),
    };
    return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
