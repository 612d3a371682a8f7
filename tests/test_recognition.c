/* The public interface, end to end, on rendered eyes. */
#include "support.h"

#include <stdatomic.h>

#include "base/file.h"
#include "synth/camera.h"

static atomic_int allocations;

/* The linker sends the library's allocations through these. */
// NOLINTBEGIN(bugprone-reserved-identifier)
#define COUNTED(name, parameters, arguments)                                                                           \
    void *__real_##name parameters;                                                                                    \
    void *__wrap_##name parameters {                                                                                   \
        allocations++;                                                                                                 \
        return __real_##name arguments;                                                                                \
    }
COUNTED(malloc, (size_t size), (size))
COUNTED(calloc, (size_t count, size_t size), (count, size))
COUNTED(realloc, (void *old, size_t size), (old, size))
COUNTED(aligned_alloc, (size_t alignment, size_t size), (alignment, size))
// NOLINTEND(bugprone-reserved-identifier)

static limbus_status encode(limbus_workspace *w, const limbus_image *image, limbus_template *result) {
    limbus_sample sample;
    const limbus_status status = limbus_make_sample(w, image, &sample);
    *result = sample.eyes[0];
    return status;
}

/* Takes ownership of the image. */
static limbus_template template_of(limbus_image image) {
    limbus_template result;
    assert_ok(encode(workspace, &image, &result));
    limbus_image_free(&image);
    return result;
}

static limbus_comparison compared(limbus_template a, limbus_template b) {
    limbus_comparison c;
    assert_ok(limbus_compare(engine, &a, &b, &c));
    return c;
}

TEST(people_are_known_after_surgery_and_strangers_are_not) {
    enum { EYES = 8 };
    limbus_template before[EYES], after[EYES];
    for (int i = 0; i < EYES; i++) {
        before[i] =
            template_of(captured_eye((eye_scene){.identity = i, .effects = effects_of_surgery(i, false)}, 70, 0));
        after[i] = template_of(captured_eye((eye_scene){.identity = i, .effects = effects_of_surgery(i, true)}, 70, 1));
    }
    for (int i = 0; i < EYES; i++)
        for (int j = 0; j < EYES; j++)
            assert_int_equal(compared(before[i], after[j]).decision, i == j ? LIMBUS_MATCH : LIMBUS_NO_MATCH);
}

TEST(dilation_gaze_and_roll_do_not_hide_an_identity) {
    for (uint64_t identity = 10; identity < 16; identity += 2) {
        eye_scene scene = {.identity = identity, .pupil_ratio = 0.25f, .pose = eye_pose(130, 100, 70, 0, false)};
        const limbus_template enrolled = template_of(posed_eye(scene, 260, 200));
        const eye_scene dilated = {.identity = identity, .pupil_ratio = 0.62f};
        const eye_scene aside = {.identity = identity, .effects = WITH(OFF_ANGLE)};
        assert_int_equal(compared(enrolled, template_of(captured_eye(dilated, 70, 1))).decision, LIMBUS_MATCH);
        assert_int_equal(compared(enrolled, template_of(captured_eye(aside, 70, 2))).decision, LIMBUS_MATCH);
        const float roll = identity % 4 ? 20 : -20;
        scene.pose = eye_pose(130, 100, 70, roll * DEGREE, false);
        const limbus_comparison rolled = compared(enrolled, template_of(posed_eye(scene, 260, 200)));
        assert_int_equal(rolled.decision, LIMBUS_MATCH);
        assert_near(rolled.rotation_deg, roll, 2);
    }
}

TEST(an_iris_is_found_at_any_size_and_place) {
    static const struct {
        int width, height;
        limbus_circle iris;
    } CASES[] = {{96, 72, {48, 36, 20}},     {640, 480, {590, 440, 20}},  {1280, 720, {70, 60, 36}},
                 {240, 320, {120, 200, 70}}, {320, 240, {32, 120, 80}},   {320, 240, {160, 208, 80}},
                 {200, 200, {100, 100, 92}}, {1100, 900, {560, 450, 400}}};
    for (int i = 0; i < COUNT(CASES); i++) {
        const limbus_circle truth = CASES[i].iris;
        const eye_scene scene = {.identity = 20 + i, .pose = eye_pose(truth.x, truth.y, truth.r, 0, false)};
        limbus_image image = posed_eye(scene, CASES[i].width, CASES[i].height);
        limbus_irises found;
        assert_ok(limbus_segment(workspace, &image, &found));
        const limbus_segmentation s = found.irises[0];
        assert_near(length(s.iris.circle.x - truth.x, s.iris.circle.y - truth.y), 0, 0.07 * truth.r);
        assert_near(s.iris.circle.r, truth.r, 0.07 * truth.r);
        limbus_image_free(&image);
    }
}

TEST(the_mask_and_the_pupil_contour_follow_the_labels) {
    canvas c;
    limbus_image image, mask;
    assert_ok(canvas_new(320, 240, &c));
    assert_ok(image_new(320, 240, &image));
    assert_ok(image_new(320, 240, &mask));
    rng r = random_stream(3, 0);
    compose_capture(
        &c, (eye_scene){.identity = 31, .effects = WITH(OVAL_PUPIL) | WITH(PEAKED_PUPIL) | WITH(HEAVY_LASHES)}, 90, &r);
    canvas_export(&c, c.grey, &image);
    limbus_irises found;
    assert_ok(limbus_segment(workspace, &image, &found));
    assert_ok(limbus_draw_mask(&found, &mask));
    const limbus_segmentation s = found.irises[0];
    float both = 0, either = 0, covered = 0;
    for (int i = 0; i < c.size; i++) {
        both += (float)(mask.pixels[i] && c.iris[i] > 0.5f);
        either += (float)(mask.pixels[i] || c.iris[i] > 0.5f);
        covered += (float)(mask.pixels[i] == LIMBUS_MASK_COVERED && c.clear[i] < 0.9f);
    }
    assert_near(both / either, 1, 0.1);
    assert_true(covered > 50);
    for (const limbus_point *p = s.pupil.points; p < s.pupil.points + LIMBUS_BOUNDARY_POINTS; p++)
        assert_near(plane_sample((plane){c.depth, c.width, c.height, 1}, p->x, p->y), 0, 0.1);
    canvas_free(&c);
    limbus_image_free(&image);
    limbus_image_free(&mask);
}

static void assert_unusable(const canvas *c) {
    limbus_image image;
    limbus_template result;
    assert_ok(image_new(c->width, c->height, &image));
    canvas_export(c, c->grey, &image);
    const limbus_status status = encode(workspace, &image, &result);
    if (status < LIMBUS_NO_IRIS)
        assert_int_equal(compared(result, result).decision, LIMBUS_UNDECIDED);
    limbus_image_free(&image);
}

TEST(what_is_not_a_usable_iris_never_matches_itself) {
    canvas c;
    assert_ok(canvas_new(240, 180, &c));
    for (int seed = 0; seed < 6; seed++) {
        rng r = random_stream(seed, 0);
        const float noise = (float)(seed % 3) * 0.012f;
        compose_capture(&c, (eye_scene){.identity = seed, .effects = WITH(SHUT)}, 55, &r);
        assert_unusable(&c);
        compose_capture(&c, (eye_scene){.identity = seed}, 60, &r);
        canvas_blur(&c, c.grey, 5 + (float)seed);
        add_noise(&c, noise, &r);
        assert_unusable(&c);
        compose_capture(&c, (eye_scene){.identity = seed}, 60, &r); /* enlarged from far too few pixels */
        for (int i = 0; i < c.size; i++)
            c.grey[i] = c.grey[i / c.width / 8 * 8 * c.width + i % c.width / 8 * 8];
        assert_unusable(&c);
        compose_capture(&c, (eye_scene){.identity = seed}, 60, &r); /* a whole eye, but for the iris's pattern */
        for (int i = 0; i < c.size; i++)
            c.grey[i] = mix(c.grey[i], 0.35f, c.iris[i] * c.clear[i]);
        add_noise(&c, noise, &r);
        assert_unusable(&c);
        for (int i = 0; i < c.size; i++)
            c.grey[i] = 0.85f - 0.5f * c.limbus_disc[i] - 0.3f * c.pupil_disc[i];
        add_noise(&c, noise, &r);
        assert_unusable(&c);
        for (int i = 0; i < c.size; i++)
            c.grey[i] = (float)seed / 5;
        assert_unusable(&c);
        add_noise(&c, 0.3f, &r);
        assert_unusable(&c);
    }
    canvas_free(&c);
}

TEST(bad_arguments_are_refused) {
    uint8_t pixel = 0;
    limbus_irises s = {0};
    limbus_template result;
    const limbus_image dot = {&pixel, 1, 1, 1};
    assert_int_equal(limbus_segment(workspace, &dot, &s), LIMBUS_NO_IRIS);
    assert_contains(limbus_last_error(), "1 x 1");
    assert_int_equal(limbus_encode(workspace, &dot, s.irises, &result), LIMBUS_BAD_ARGUMENT);
    assert_int_equal(limbus_template_check(&result), LIMBUS_BAD_TEMPLATE);
    assert_int_equal(limbus_segment(workspace, NULL, &s), LIMBUS_BAD_ARGUMENT);
    assert_int_equal(limbus_segment(workspace, &(limbus_image){&pixel, 50, 50, 49}, &s), LIMBUS_BAD_ARGUMENT);
    assert_int_equal(limbus_segment(workspace, &(limbus_image){&pixel, 20000, 20000, 20000}, &s), LIMBUS_TOO_LARGE);

    limbus_image image = captured_eye((eye_scene){.identity = 1}, 50, 0);
    assert_ok(limbus_segment(workspace, &image, &s));
    assert_ok(limbus_encode(workspace, &dot, s.irises, &result)); /* not the image that was segmented */
    assert_int_equal(limbus_template_check(&result), LIMBUS_IRIS_HIDDEN);
    limbus_image_free(&image);

    limbus_engine *other;
    limbus_settings settings = limbus_default_settings();
    settings.segmenter = "encoder";
    assert_int_equal(limbus_engine_open(&settings, &other), LIMBUS_BAD_MODEL);
    assert_null(other);
}

TEST(nothing_is_allocated_for_a_frame_and_threads_agree) {
    enum { THREADS = 4 };
    limbus_image image = captured_eye((eye_scene){.identity = 5}, 60, 0);
    limbus_workspace *workspaces[THREADS];
    limbus_template templates[THREADS];
    limbus_comparison comparisons[THREADS];
    allocations = 0;
    for (int i = 0; i < THREADS; i++)
        assert_ok(limbus_workspace_open(engine, &workspaces[i]));
    assert_true(allocations > 0);
    allocations = 0;
#pragma omp parallel for num_threads(THREADS)
    for (int i = 0; i < THREADS; i++) {
        encode(workspaces[i], &image, &templates[i]);
        limbus_compare(engine, &templates[i], &templates[i], &comparisons[i]);
    }
    assert_int_equal(allocations, 0);
    for (int i = 0; i < THREADS; i++) {
        assert_int_equal(comparisons[i].decision, LIMBUS_MATCH);
        assert_memory_equal(&templates[i], &templates[0], sizeof templates[0]);
        limbus_workspace_close(workspaces[i]);
    }
    limbus_image_free(&image);
}

TEST(nothing_is_allocated_for_a_frame_of_a_capture) {
    limbus_image frame = filmed_face((film_script){.person = 1});
    limbus_capture *capture;
    limbus_capture_progress progress;
    assert_ok(limbus_capture_open(engine, 1, &capture));
    allocations = 0;
    assert_ok(limbus_capture_add(capture, &frame, 0, &progress));
    assert_int_equal(allocations, 0);
    assert_non_null(limbus_capture_shot(capture, LIMBUS_LEFT, 0));
    limbus_capture_close(capture);
    limbus_image_free(&frame);
}

/* The fixtures were made from eye.png by the release that brought format 1, one with each model set. */
TEST(stored_templates_still_match_with_every_set_and_instruction_set) {
    static const char *const SETS[] = {"research", "open"}, *const ISAS[] = {"vector", "dotprod", "avx2", "avx512"};
    limbus_image image;
    assert_ok(limbus_image_read(FIXTURES "/eye.png", &image));
    int tried = 0;
    for (int i = 0; i < COUNT(SETS) * COUNT(ISAS); i++) {
        limbus_settings settings = limbus_default_settings();
        settings.model_set = SETS[i % COUNT(SETS)];
        settings.instruction_set = ISAS[i / COUNT(SETS)];
        limbus_engine *e;
        limbus_workspace *w;
        if (limbus_engine_open(&settings, &e) == LIMBUS_BAD_ARGUMENT)
            continue; /* not in this build, or not on this processor */
        char path[sizeof FIXTURES + 64];
        snprintf(path, sizeof path, FIXTURES "/eye.%s.v1.template", settings.model_set);
        byte_buffer stored;
        limbus_template fresh;
        assert_ok(file_read(path, LIMBUS_TEMPLATE_BYTES, &stored));
        assert_ok(limbus_workspace_open(e, &w));
        assert_ok(encode(w, &image, &fresh));
        assert_near(compared(*(limbus_template *)stored.data, fresh).distance, 0, 0.1);
        free(stored.data);
        limbus_workspace_close(w);
        limbus_engine_close(e);
        tried++;
    }
    assert_true(tried > 0);
    limbus_image_free(&image);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(people_are_known_after_surgery_and_strangers_are_not),
        cmocka_unit_test(dilation_gaze_and_roll_do_not_hide_an_identity),
        cmocka_unit_test(an_iris_is_found_at_any_size_and_place),
        cmocka_unit_test(the_mask_and_the_pupil_contour_follow_the_labels),
        cmocka_unit_test(what_is_not_a_usable_iris_never_matches_itself),
        cmocka_unit_test(bad_arguments_are_refused),
        cmocka_unit_test(nothing_is_allocated_for_a_frame_and_threads_agree),
        cmocka_unit_test(nothing_is_allocated_for_a_frame_of_a_capture),
        cmocka_unit_test(stored_templates_still_match_with_every_set_and_instruction_set),
    };
    return cmocka_run_group_tests(tests, open_library, close_library);
}
