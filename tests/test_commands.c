/* The command-line contract, from outside. */
#include "support.h"

#include <jansson.h>

#include "iris/models.h"

#define A1 "eyes/images/001_L_01.png"
#define A2 "eyes/images/001_L_02.png"
#define B1 "eyes/images/001_R_01.png"

static json_t *lines; /* those of the output that are JSON */

/* Runs `limbus ARGUMENTS` in a shell, and returns its exit status. */
static int limbus(const char *arguments) {
    char command[4096];
    snprintf(command, sizeof command, "'%s' %s", LIMBUS_PROGRAM, arguments);
    const int status = run_keeping_output(command);
    json_array_clear(lines);
    for (const char *line = shell_output, *end; (end = strchr(line, '\n')); line = end + 1)
        json_array_append_new(lines, json_loadb(line, end - line, 0, NULL));
    return status;
}

static json_t *field(int line, const char *name, const char *inner) {
    json_t *value = json_object_get(json_array_get(lines, line), name);
    value = inner ? json_object_get(value, inner) : value;
    if (!value)
        fail_msg("no '%s' in line %d of %s", inner ? inner : name, line, shell_output);
    return value;
}

static const char *text(int line, const char *name, const char *inner) {
    return json_string_value(field(line, name, inner));
}

static int set_up(void **state) {
    lines = json_array();
    limbus_image blank;
    const bool failed =
        enter_scratch_folder(state) || image_new(200, 150, &blank) || image_write_png(&blank, "blank.png");
    if (!failed)
        limbus_image_free(&blank);
    return failed || limbus("synth --out eyes --people 1 --width 240 --height 180 --radius 60");
}

static int tear_down(void **state) {
    json_decref(lines);
    return leave_scratch_folder(state);
}

TEST(compare_exits_with_its_decision) {
    assert_int_equal(limbus("compare --json " A1 " " A2), 0);
    assert_string_equal(text(0, "decision", NULL), "match");
    assert_true(json_real_value(field(0, "distance", NULL)) < json_real_value(field(0, "threshold", NULL)));
    assert_true(json_is_real(field(0, "rotation_deg", NULL)));
    assert_int_equal(limbus("compare " A1 " " B1), 1);
    assert_contains(shell_output, "no_match");
    assert_int_equal(limbus("compare --json blank.png blank.png"), 3);
    assert_string_equal(text(0, "decision", NULL), "undecided");
    assert_string_equal(text(0, "reason", "code"), "no_iris");
    assert_int_equal(limbus("compare --json blank.png missing.png"), 2);
    assert_string_equal(text(0, "image", NULL), "missing.png");
    assert_string_equal(text(0, "error", "code"), "file_error");
    assert_int_equal(limbus("compare " A1 " 2>&1"), 2);
    assert_int_equal(limbus("compare " A1 " " A2 " >/dev/full 2>&1"), 2);
}

TEST(compare_all_gives_each_pair_once_as_safe_csv) {
    assert_int_equal(system("cp " A2 " '=odd, name.png'"), 0);
    assert_int_equal(limbus("compare --all " A1 " '=odd, name.png' blank.png 2>/dev/null"), 0);
    assert_contains(shell_output, "a,b,distance,decision\n" A1 ",\"./=odd, name.png\",0.");
    assert_contains(shell_output, ",match\n" A1 ",blank.png,,undecided\n\"./=odd, name.png\",blank.png,,undecided\n");
}

TEST(segment_goes_on_past_bad_inputs_and_keeps_masks_apart) {
    assert_int_equal(system("mkdir -p other/deep && cp " B1 " other/deep/001_l_01.PNG && touch other/notes.txt"), 0);
    assert_int_equal(limbus("segment --json --masks out/masks --overlay out " A1 " missing.png blank.png other"), 2);
    assert_int_equal(json_array_size(lines), 4);
    assert_string_equal(text(0, "image", NULL), A1);
    assert_near(json_real_value(field(0, "iris", "r")), 60, 6);
    assert_string_equal(text(1, "error", "code"), "file_error");
    assert_string_equal(text(2, "error", "code"), "no_iris");
    assert_string_equal(text(3, "mask", NULL), "out/masks/001_l_01-2.mask.png");
    limbus_image picture;
    assert_ok(limbus_image_read(text(0, "mask", NULL), &picture));
    assert_int_equal(picture.width * picture.height, 240 * 180);
    assert_non_null(memchr(picture.pixels, LIMBUS_MASK_USABLE, 240 * 180));
    limbus_image_free(&picture);
    assert_ok(limbus_image_read(text(0, "overlay", NULL), &picture));
    assert_int_equal(picture.height, 180 + 30);
    limbus_image_free(&picture);
    assert_int_equal(limbus("segment --device cuda " A1 " 2>&1"), 2);
    assert_contains(shell_output, "no GPU");
}

TEST(an_exported_model_gives_the_same_result) {
    assert_int_equal(limbus("segment --json " A1), 0);
    const double radius = json_real_value(field(0, "iris", "r"));
    assert_int_equal(limbus("models export segmenter exported.onnx"), 0);
    assert_int_equal(limbus("segment --json --model exported.onnx " A1), 0);
    assert_near(json_real_value(field(0, "iris", "r")), radius, 0);
    assert_int_equal(limbus("models export nothing x.onnx 2>&1"), 2);
    assert_int_equal(limbus("models --json"), 0);
    assert_true(json_integer_value(field(0, "weights", NULL)) > 0);
}

TEST(the_classic_code_has_its_own_threshold) {
    assert_int_equal(limbus("compare --json --classic --circles hough " A1 " " A2), 0);
    assert_true(json_real_value(field(0, "threshold", NULL)) < 0.35);
    assert_int_equal(limbus("compare --classic " A1 " " B1), 1);
    assert_int_equal(limbus("compare --classic --encoder encoder " A1 " " A2 " 2>&1"), 2);
    assert_contains(shell_output, "bank of filters");
}

TEST(the_papers_pipelines_run_and_their_networks_export_as_float) {
    if (strcmp(DEFAULT_MODEL_SET, "research") != 0)
        skip();
    assert_int_equal(limbus("compare --preset unet-xxs " A1 " " A2), 0);
    assert_int_equal(limbus("compare --preset ccnet " A1 " " A2), 0);
    skip_if_sanitized(""); /* the large networks take a minute there, on the same operators */
    assert_int_equal(limbus("compare --preset densenet10 " A1 " " A2), 0);
    assert_int_equal(limbus("compare --preset segdensenet " A1 " " A2), 0);
    assert_int_equal(limbus("models export segdensenet wide.onnx && test $(wc -c <wide.onnx) -gt 28000000"), 0);
    assert_int_equal(limbus("segment --json --model wide.onnx --blocks out " A1), 0);
    assert_near(json_real_value(field(0, "iris", "r")), 60, 6);
    limbus_image picture;
    assert_ok(limbus_image_read(text(0, "blocks", NULL), &picture));
    assert_int_equal(picture.width, (1 + 4) * 224);
    limbus_image_free(&picture);
}

TEST(what_synth_writes_can_be_trained_on_and_the_models_used) {
    static const char *const TASKS[][2] = {{"finder", "--finder"},
                                           {"segmenter", "--model"},
                                           {"locator", "--locator"},
                                           {"encoder", "--encoder"},
                                           {"ica", "--encoder"}};
    for (int i = 0; i < COUNT(TASKS); i++) {
        char line[512];
        snprintf(line, sizeof line,
                 "{\"task\": \"%s\", \"channels\": [4, 4], \"samples\": %d, \"batch\": 4, \"shard\": 4, \"sheets\": 8, "
                 "\"sources\": [{\"kind\": \"eyes\", \"manifest\": \"manifest.csv\", \"share\": 1}]}",
                 TASKS[i][0], i < 4 ? 8 : 400);
        write_text("recipe.json", line);
        assert_int_equal(limbus("train recipe.json --data eyes --out trained.onnx 2>/dev/null"), 0);
        assert_string_equal(text(0, "model", NULL), "trained.onnx");
        snprintf(line, sizeof line, "compare %s trained.onnx " A1 " " A2, TASKS[i][1]);
        const int status = limbus(line);
        assert_true(i < 4 ? status == 0 || status == 1 || status == 3 : status == 0); /* ICA needs so little */
    }
}

TEST(training_goes_on_from_a_model_of_the_right_shape) {
    for (int wrong = 0; wrong < 2; wrong++) {
        char line[256];
        snprintf(line, sizeof line,
                 "{\"task\": \"locator\", \"start_from\": \"%s\", \"samples\": 16, \"rate\": 1e-5, "
                 "\"sources\": [{\"kind\": \"rendered\", \"share\": 1}]}",
                 wrong ? "segmenter" : "locator");
        write_text("recipe.json", line);
        assert_int_equal(limbus("train recipe.json --out tuned.onnx 2>/dev/null"), 2 * wrong);
    }
    assert_int_equal(limbus("compare --locator tuned.onnx " A1 " " A2), 0);
}

TEST(synth_paints_surgery_on_labelled_eyes_and_spares_a_manifest) {
    assert_int_equal(limbus("synth --from eyes/manifest.csv --surgery --out painted"), 0);
    assert_int_equal(limbus("compare painted/images/row00002_before.png painted/images/row00003_after.png"), 0);
    assert_int_equal(limbus("synth --out eyes 2>&1"), 2);
    assert_contains(shell_output, "File exists");
}

static json_t *evaluated(int system, const char *name) {
    return json_object_get(json_array_get(field(0, "systems", NULL), system), name);
}

static double figure_in(const json_t *summary, const char *name) {
    assert_non_null(json_object_get(summary, name));
    return json_number_value(json_object_get(summary, name));
}

TEST(eval_splits_its_figures_and_counts_a_lost_image_as_wrong) {
    write_text("eyes/study.csv", "image,subject,eye,stage,sensor,mask\n"
                                 "images/001_L_01.png,Ann,left,before,<A>,masks/001_L_01.png\n"
                                 "images/001_L_02.png,Ann,left,after,<A>,masks/001_L_02.png\n"
                                 "images/001_R_01.png,Bob,left,before,B\n"
                                 "images/001_R_02.png,Bob,left,after,B\n"
                                 "=lost.png,Bob,left,after,B\n"
                                 "images/001_L_01.png,Ann,right,before,B\n");
    assert_int_equal(limbus("eval --json --model default --model segmenter -b 20 eyes/study.csv 2>errors"), 2);
    assert_true(json_equal(evaluated(0, "figures"), evaluated(1, "figures")));
    const json_t *figures = evaluated(0, "figures"), *across_surgery = json_array_get(evaluated(0, "splits"), 2);
    assert_near(figure_in(figures, "mated_pairs"), 1 + 3, 0);
    assert_near(figure_in(figures, "other_pairs"), 3 * 3, 0);
    assert_near(figure_in(figures, "default_fnmr_pct"), 50, 0);
    assert_near(figure_in(figures, "default_false_matches"), 0, 0);
    assert_near(figure_in(figures, "rank_1_pct"), 200 / 3.0, 0.001);
    assert_near(figure_in(figures, "iou"), 0.9, 0.1);
    assert_near(figure_in(evaluated(0, "failures"), "file_error"), 1, 0);
    assert_string_equal(json_string_value(json_object_get(across_surgery, "pairing")), "before-after");
    assert_near(figure_in(json_object_get(across_surgery, "figures"), "mated_pairs"), 1 + 2, 0);
    assert_int_equal(
        system("grep -q \"row 6, column 'image'\" errors && cd evaluation && grep -q '&#60;A&#62;' report.html && "
               "! grep -q '<A>' report.html && grep -q 'data:image/jpeg' report.html && "
               "! grep -q 'data:' results.json && test $(wc -l <scores.csv) = 27 && "
               "grep -q '^default,images/001_R_01.png,./=lost.png,1,,undecided$' scores.csv"),
        0);
}

TEST(eval_studies_resolution) {
    write_text("eyes/few.csv", "image,subject,eye\n"
                               "images/001_L_01.png,1,L\nimages/001_L_02.png,1,L\nimages/001_R_01.png,2,L\n");
    assert_int_equal(limbus("eval --json --resolution --no-pictures -b 0 -o small eyes/few.csv 2>/dev/null"), 0);
    assert_int_equal(json_array_size(evaluated(0, "resolution")), 11);
    const json_t *step = json_array_get(evaluated(0, "resolution"), 5);
    assert_near(figure_in(step, "radius_px"), sqrt(60 * 18), 2);
    assert_near(figure_in(json_object_get(step, "figures"), "median_radius_px"), figure_in(step, "radius_px"), 1);
    assert_int_equal(system("grep -q Resolution small/report.html && ! grep -q '<img' small/report.html"), 0);
    assert_int_equal(system("cp eyes/few.csv eyes/images.csv"), 0);
    assert_int_equal(limbus("eval -o eyes eyes/images.csv 2>&1"), 2);
    assert_int_equal(system("cmp -s eyes/few.csv eyes/images.csv && ! ls eyes/*.part 2>/dev/null"), 0);
}

TEST(quality_gives_metrics_or_advice) {
    assert_int_equal(limbus("quality --json " A1), 0);
    assert_true(json_is_true(field(0, "acceptable", NULL)));
    assert_int_equal(json_object_size(field(0, "metrics", NULL)), 12);
    assert_int_equal(limbus("quality --json --least-radius 80 " A1), 3);
    assert_string_equal(text(0, "advice", "code"), "come_closer");
}

TEST(a_video_goes_from_synth_through_eyes_and_capture_to_a_match) {
    skip_if_sanitized("thread"); /* it takes minutes to suppress the reports from the codecs' threads */
    assert_int_equal(limbus("synth --video 'a ! b.mp4' --frames 40 --width 1280 --height 360 2>/dev/null | tail -n 1"),
                     0);
    const long blinks = strtol(strrchr(shell_output, ',') + 1, NULL, 10);
    assert_true(blinks > 0);
    write_text("broken.mp4", "neither an image nor a video");
    assert_int_equal(limbus("eyes --json blank.png broken.mp4 'a ! b.mp4'"), 2);
    assert_int_equal(json_array_size(lines), 42);
    assert_int_equal(json_array_size(field(0, "eyes", NULL)), 0);
    assert_string_equal(text(1, "error", "code"), "bad_image");
    assert_int_equal(json_integer_value(field(41, "frame", NULL)), 39);
    assert_int_equal(json_integer_value(field(41, "blinks", NULL)), blinks);
    assert_string_equal(json_string_value(json_object_get(json_array_get(field(41, "eyes", NULL), 1), "side")), "left");

    assert_int_equal(limbus("capture --json --shots 2 --out shots 'a ! b.mp4'"), 0);
    assert_int_equal(json_array_size(field(0, "shots", NULL)), 4);
    assert_int_equal(limbus("compare shots/left-1.png " A1), 0); /* the same seed is the same person */
    assert_int_equal(limbus("compare shots/right-1.png " A1), 1);
    assert_int_equal(limbus("capture --out shots 'a ! b.mp4' 2>&1"), 2);
    assert_int_equal(limbus("capture --json --least-radius 200 --out none 'a ! b.mp4'"), 3);
    assert_string_equal(text(0, "error", "code"), "come_closer");
}

TEST(a_camera_is_any_pipeline) {
    assert_int_equal(
        limbus("eyes --json --camera 'videotestsrc num-buffers=1 ! video/x-raw,format=NV12,width=322,height=242'"), 0);
    assert_int_equal(json_array_size(field(0, "eyes", NULL)), 0);
    assert_int_equal(limbus("capture --out none --camera no-such-element 2>&1"), 2);
    assert_contains(shell_output, "no-such-element");
}

TEST(calibrate_finds_where_the_iris_grows_too_small) {
    char line[256];
    for (int centimetres = 20; centimetres <= 40; centimetres += 10) {
        snprintf(line, sizeof line, "synth --out at%d -n 1 -c 1 --width 320 --height 240 --radius %d", centimetres,
                 1500 / centimetres);
        assert_int_equal(limbus(line), 0);
    }
    write_text(
        "distances.csv",
        "Image;Distance cm\nat40/images/001_L_01.png;40\nat20/images/001_L_01.png;20\nat30/images/001_L_01.png;30\n");
    assert_int_equal(limbus("calibrate --json --least-snr 0 --least-gaze 0.5 distances.csv"), 0);
    assert_near(json_real_value(field(0, "nearest_cm", NULL)), 20, 0);
    assert_near(json_real_value(field(0, "farthest_cm", NULL)), 1500 / 45.0, 3);
    limbus_image plot;
    assert_ok(limbus_image_read("calibration.png", &plot));
    limbus_image_free(&plot);
    assert_int_equal(limbus("calibrate --least-radius 500 distances.csv"), 3);
}

TEST(bench_reports_the_contracts_figures) {
    skip_if_sanitized("thread"); /* one thread, and slow */
    assert_int_equal(limbus("bench --json --threads 1 --gallery-eyes 2000 " A1), 0);
    assert_true(json_real_value(field(0, "template_ms", NULL)) > 0);
    assert_true(json_real_value(json_object_get(field(0, "networks", "segmenter"), "ms")) > 0);
    assert_true(json_integer_value(field(0, "search_eyes_per_s", NULL)) > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(compare_exits_with_its_decision),
        cmocka_unit_test(compare_all_gives_each_pair_once_as_safe_csv),
        cmocka_unit_test(segment_goes_on_past_bad_inputs_and_keeps_masks_apart),
        cmocka_unit_test(an_exported_model_gives_the_same_result),
        cmocka_unit_test(the_classic_code_has_its_own_threshold),
        cmocka_unit_test(the_papers_pipelines_run_and_their_networks_export_as_float),
        cmocka_unit_test(what_synth_writes_can_be_trained_on_and_the_models_used),
        cmocka_unit_test(training_goes_on_from_a_model_of_the_right_shape),
        cmocka_unit_test(synth_paints_surgery_on_labelled_eyes_and_spares_a_manifest),
        cmocka_unit_test(eval_splits_its_figures_and_counts_a_lost_image_as_wrong),
        cmocka_unit_test(eval_studies_resolution),
        cmocka_unit_test(quality_gives_metrics_or_advice),
        cmocka_unit_test(a_video_goes_from_synth_through_eyes_and_capture_to_a_match),
        cmocka_unit_test(a_camera_is_any_pipeline),
        cmocka_unit_test(calibrate_finds_where_the_iris_grows_too_small),
        cmocka_unit_test(bench_reports_the_contracts_figures),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
