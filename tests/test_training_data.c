/* What users bring to `limbus train`: folders, manifests, recipes and options. */
#include "support.h"

#include "iris/networks.h"
#include "lab/dataset.h"

static double figure(const char *name) {
    json_t *summary = json_loads(strchr(shell_output, '{'), JSON_DISABLE_EOF_CHECK, NULL);
    assert_true(json_is_number(json_object_get(summary, name)));
    const double value = json_number_value(json_object_get(summary, name));
    json_decref(summary);
    return value;
}

static int set_up(void **state) {
    return enter_scratch_folder(state) ||
           run_shell("limbus synth --out eyes --people 4 --captures 1 --width 200 --height 150 --radius 50 && "
                     "mkdir bare && cp -r eyes/images eyes/masks bare");
}

static limbus_status load(source_kind kind, const char *path, int holdout, dataset *data) {
    const recipe r = {.task = TASK_SEGMENTER,
                      .holdout = holdout,
                      .source_count = 1,
                      .sources = {{.kind = kind, .manifest = path, .share = 1}}};
    return dataset_load(&r, NULL, data);
}

static const example *in_order(const dataset *data, int order) {
    const example *e = data->sources[0].examples;
    while (e->order != order)
        e++;
    return e;
}

TEST(masks_alone_give_the_circles_too) {
    dataset labelled, bare;
    assert_int_equal(run_shell("LC_ALL=C sort eyes/manifest.csv > eyes/by-name.csv"), 0);
    assert_ok(load(SOURCE_EYES, "eyes/by-name.csv", 0, &labelled));
    assert_ok(load(SOURCE_EYES, "bare", 0, &bare));
    assert_int_equal(bare.sources[0].count, 8);
    for (int i = 0; i < 8; i++) {
        const eye_photo *truth = &in_order(&labelled, i)->photo, *found = &in_order(&bare, i)->photo;
        assert_near(found->to_pixels.dx, truth->to_pixels.dx, 1.5);
        assert_near(found->to_pixels.xx, truth->to_pixels.xx, 1.5);
        assert_near(pupil_mean_radius(&found->pupil), pupil_mean_radius(&truth->pupil), 0.03);
    }
    dataset_free(&labelled), dataset_free(&bare);
}

TEST(masks_may_hold_class_numbers_and_an_empty_one_is_passed_over) {
    static const uint8_t IRIS[] = {255, 1, CLASS_IRIS, 0};
    for (int i = 0; i < COUNT(IRIS); i++) {
        limbus_image mask;
        assert_ok(limbus_image_read("eyes/masks/001_L_01.png", &mask));
        for (int at = 0; at < mask.height * mask.stride; at++)
            mask.pixels[at] = mask.pixels[at] > 127 ? IRIS[i] : IRIS[i] == CLASS_IRIS ? CLASS_SCLERA : 0;
        assert_ok(image_write_png(&mask, "mask.png"));
        limbus_image_free(&mask);
        write_text("two.csv", "Image;Mask\neyes/images/001_L_01.png;mask.png\n"
                              "eyes/images/002_L_01.png;eyes/masks/002_L_01.png\n");
        dataset data;
        assert_ok(load(SOURCE_EYES, "two.csv", 0, &data));
        assert_int_equal(data.sources[0].passed_over, IRIS[i] == 0);
        assert_near(in_order(&data, 0)->photo.to_pixels.xx, 50, 5);
        dataset_free(&data);
    }
}

TEST(validation_is_on_people_that_training_never_sees) {
    dataset data;
    assert_ok(load(SOURCE_EYES, "bare", 8, &data));
    assert_int_equal(data.sources[0].training_count, 6);
    data.sources[0].share = 0.5f;
    data.sources[data.count++] = (data_source){.kind = SOURCE_RENDERED, .share = 0.5f};
    rng random = random_stream(1, 0);
    for (int i = 0; i < 100; i++) {
        const example *trained, *validated;
        dataset_pick(&data, false, &random, &trained);
        dataset_pick(&data, true, &random, &validated);
        assert_true(validated && (!trained || trained->person != validated->person));
    }
    dataset_free(&data);
}

TEST(training_never_opens_the_test_split) {
    write_text("scenes.csv", "image,split\neyes/images/001_L_01.png,train\nmissing.png,test\n");
    dataset data;
    assert_ok(load(SOURCE_SCENES, "scenes.csv", 0, &data));
    assert_int_equal(data.sources[0].count, 1);
    dataset_free(&data);
}

TEST(a_folder_fine_tunes_a_model_that_then_segments) {
    assert_int_equal(run_shell("limbus train bare --samples 4 --batch 2 --rate 1e-5 --out tuned.onnx --plot loss.png"),
                     0);
    assert_contains(shell_output, "6 examples to train on, 2 to validate on");
    assert_true(figure("validation_loss") <= figure("validation_loss_before"));
    assert_true(figure("validation_loss_before") < 1); /* a new network scores about 4 */
    limbus_image plot;
    assert_ok(limbus_image_read("loss.png", &plot));
    limbus_image_free(&plot);
    assert_int_equal(run_shell("limbus segment --model tuned.onnx eyes/images/001_L_01.png"), 0);
}

/* Where every other band of rows is a negative, the built-in locator sees no iris. */
TEST(images_that_the_locator_misses_get_one_of_their_own) {
    limbus_image image;
    assert_ok(limbus_image_read("eyes/images/001_L_01.png", &image));
    for (int at = 0; at < image.height * image.stride; at++)
        image.pixels[at] = (uint8_t)(at / image.stride % 12 < 6 ? image.pixels[at] : 255 - image.pixels[at]);
    assert_int_equal(run_shell("mkdir odd && cp eyes/masks/001_L_01.png odd/a_mask.png"), 0);
    assert_ok(image_write_png(&image, "odd/a.png"));
    limbus_image_free(&image);
    assert_int_equal(run_shell("limbus train odd --samples 2 --batch 2 --out odd.onnx && test -s odd.onnx.locator"), 0);
    assert_contains(shell_output, "miss 100%");
    assert_int_equal(run_shell("limbus train bare --samples 2 --batch 2 --out odd.onnx && test ! -e odd.onnx.locator"),
                     0);
}

TEST(a_papers_network_learns_from_scratch) {
    assert_int_equal(
        run_shell("limbus train eyes/manifest.csv --network unet-xxs --samples 8 --batch 2 --rate 0.02 --out xxs.onnx"),
        0);
    assert_true(figure("validation_loss") < figure("validation_loss_before"));
}

TEST(ica_needs_no_labels) {
    write_text("ica.json", "{\"task\": \"ica\", \"channels\": [7], \"samples\": 400, \"sheets\": 8, "
                           "\"sources\": [{\"kind\": \"eyes\", \"manifest\": \"bare/images\", \"share\": 1}]}");
    assert_int_equal(run_shell("limbus train ica.json --out filters.onnx"), 0);
    assert_int_equal(figure("weights"), 7 * 15 * 15);
}

TEST(a_mistake_is_named_before_any_training) {
    static const char *const CASES[][2] = {
        {"limbus train bare/images --out m.onnx", "no labelled image"},
        {"limbus train bare --out nowhere/m.onnx", "cannot write nowhere/m.onnx"},
        {"limbus train bare --network unet --out m.onnx", "ccnet unet-xxs"},
        {"limbus train bare --from encoder --out m.onnx", "wrong input or output"},
        {"cut -d, -f1,7- eyes/manifest.csv > eyes/circles.csv; limbus train eyes/circles.csv --network ccnet --out "
         "m.onnx",
         "learns from masks"},
        {"cp -r bare broken; echo > broken/masks/002_L_01.png; limbus train broken --out m.onnx",
         "broken/masks/002_L_01.png: "},
    };
    for (int i = 0; i < COUNT(CASES); i++) {
        assert_int_equal(run_shell(CASES[i][0]), 2);
        assert_contains(shell_output, CASES[i][1]);
    }
}

TEST(so_is_one_in_a_recipe) {
    static const char *const CASES[][2] = {{"\"rte\": 1", "rte"},
                                           {"\"optimiser\": \"adam\"", "adamw sgd muon"},
                                           {"\"batch\": 12", "multiple of shard"},
                                           {"\"start_from\": \"locator\"", "just one of"},
                                           {"\n]", "line 2"}};
    for (int i = 0; i < COUNT(CASES); i++) {
        char text[256];
        snprintf(text, sizeof text,
                 "{\"task\": \"locator\", \"channels\": [8], \"samples\": 64, "
                 "\"sources\": [{\"kind\": \"rendered\", \"share\": 1}], %s}",
                 CASES[i][0]);
        write_text("recipe.json", text);
        recipe r;
        assert_int_equal(recipe_read("recipe.json", NULL, &r), LIMBUS_BAD_ARGUMENT);
        assert_contains(limbus_last_error(), CASES[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(masks_alone_give_the_circles_too),
        cmocka_unit_test(masks_may_hold_class_numbers_and_an_empty_one_is_passed_over),
        cmocka_unit_test(validation_is_on_people_that_training_never_sees),
        cmocka_unit_test(training_never_opens_the_test_split),
        cmocka_unit_test(a_folder_fine_tunes_a_model_that_then_segments),
        cmocka_unit_test(images_that_the_locator_misses_get_one_of_their_own),
        cmocka_unit_test(a_papers_network_learns_from_scratch),
        cmocka_unit_test(ica_needs_no_labels),
        cmocka_unit_test(a_mistake_is_named_before_any_training),
        cmocka_unit_test(so_is_one_in_a_recipe),
    };
    return cmocka_run_group_tests(tests, set_up, leave_scratch_folder);
}
