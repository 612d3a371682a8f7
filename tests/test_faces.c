/* Finding eyes, tracking them, judging their quality, and keeping the best. */
#include "support.h"

#include "capture/calibration.h"
#include "iris/metrics.h"
#include "synth/camera.h"

/* A face on a plain background, with `closures` for its right and left eye. */
static limbus_image face_at(affine pose, int width, int height, const float closures[2], limbus_point centres[2]) {
    canvas c, patch;
    limbus_image image;
    assert_ok(canvas_new(width, height, &c));
    assert_ok(canvas_new(width, height, &patch));
    assert_ok(image_new(width, height, &image));
    canvas_place(&c, pose, &(pupil_shape){0});
    render_face(&c, 8);
    for (int left = 0; left < 2; left++) {
        rng r = random_stream(1, 0);
        const eye_scene eye = {.identity = eye_identity(8, left),
                               .pose = face_eye_pose(&c, left),
                               .closure = closures[left],
                               .effects = WITH(GLINTS)};
        set_eye(&c, &patch, eye, 2, &r);
        centres[left] = (limbus_point){eye.pose.dx, eye.pose.dy};
    }
    canvas_export(&c, c.grey, &image);
    canvas_free(&c), canvas_free(&patch);
    return image;
}

TEST(eyes_are_found_tilted_shut_in_a_strip_and_alone) {
    static const struct {
        int width, height;
        float x, radius, degrees, closures[2];
        int first, count; /* of the right and the left eye, those in view */
    } CASES[] = {{640, 480, 300, 10, 0, {0, 0}, 0, 2},   {640, 480, 320, 20, 30, {0, 0}, 0, 2},
                 {480, 640, 240, 16, -30, {1, 1}, 0, 2}, {800, 200, 400, 36, 0, {1, 0}, 0, 2},
                 {400, 300, 20, 30, 5, {0, 0}, 1, 1},    {400, 300, 380, 30, -5, {0, 0}, 0, 1}};
    for (int i = 0; i < COUNT(CASES); i++) {
        limbus_point centres[2] = {0};
        const affine pose =
            eye_pose(CASES[i].x, (float)CASES[i].height / 2, CASES[i].radius, CASES[i].degrees * DEGREE, false);
        limbus_image image = face_at(pose, CASES[i].width, CASES[i].height, CASES[i].closures, centres);
        limbus_eyes found;
        assert_ok(limbus_find_eyes(workspace, &image, &found));
        assert_int_equal(found.count, CASES[i].count);
        for (int k = 0; k < found.count; k++) {
            const int left = min_int(CASES[i].first + k, 1);
            const limbus_eye eye = found.eyes[k];
            const float span = 2 * HALF_SPAN * CASES[i].radius;
            assert_int_equal(eye.side, left ? LIMBUS_LEFT : LIMBUS_RIGHT);
            assert_int_equal(eye.open, CASES[i].closures[left] == 0);
            assert_near(length(eye.x - centres[left].x, eye.y - centres[left].y) / span, 0, eye.open ? 0.015 : 0.06);
            assert_near(limbus_eye_crop(&image, &eye).width / span, 0.44, 0.04);
            assert_near(limbus_eye_crop(&image, &eye).height / span, 0.33, 0.03);
        }
        limbus_image_free(&image);
    }
}

static limbus_sample sample_of(limbus_image image) {
    limbus_sample sample;
    assert_ok(limbus_make_sample(workspace, &image, &sample));
    limbus_image_free(&image);
    return sample;
}

static limbus_comparison compared(limbus_sample a, limbus_sample b) {
    limbus_comparison c;
    assert_ok(limbus_compare_samples(engine, &a, &b, &c));
    return c;
}

TEST(a_face_matches_by_either_eye) {
    const limbus_sample face = sample_of(filmed_face((film_script){.person = 3}));
    assert_int_equal(face.count, 2);
    assert_int_equal(compared(face, sample_of(filmed_face((film_script){.person = 3, .take = 1}))).decision,
                     LIMBUS_MATCH);
    assert_int_equal(compared(face, sample_of(filmed_face((film_script){.person = 4}))).decision, LIMBUS_NO_MATCH);
    for (int left = 0; left < 2; left++)
        assert_int_equal(
            compared(face, sample_of(captured_eye((eye_scene){.identity = eye_identity(3, left)}, 60, 0))).decision,
            LIMBUS_MATCH);

    limbus_image asleep = filmed_face((film_script){.person = 3, .effects = WITH(SHUT)});
    assert_int_equal(limbus_make_sample(workspace, &asleep, &(limbus_sample){0}), LIMBUS_OPEN_EYES);
    limbus_image_free(&asleep);
}

/* One letter a frame: o open, x shut, w one eye shut, and - for no eyes. */
static int blinks_in(const char *frames) {
    limbus_tracker tracker = {0};
    for (int i = 0; frames[i]; i++) {
        const limbus_eyes found = {
            frames[i] == '-' ? 0 : 2,
            {{LIMBUS_RIGHT, 100, 50, 200, frames[i] == 'o'}, {LIMBUS_LEFT, 300, 50, 200, frames[i] != 'x'}}};
        limbus_track(&tracker, &found, 1000 + i / 30.0);
    }
    return tracker.blinks;
}

TEST(only_blinks_count_as_blinks) {
    assert_int_equal(blinks_in("oooxxooooooooooxooo"), 2);
    assert_int_equal(blinks_in("oooxxoxooo"), 1);
    assert_int_equal(blinks_in("oox--xooo"), 1);
    assert_int_equal(blinks_in("xxxooo---ooowwwoooxx"), 0);
    assert_int_equal(blinks_in("ooo------------xxooo"), 0);
}

TEST(tracking_damps_jitter_and_follows_a_move) {
    limbus_tracker tracker = {0};
    limbus_eyes found = {1, {{LIMBUS_LEFT, 0, 50, 200, true}}};
    for (int i = 0; i < 20; i++) {
        found.eyes[0].x = 100 + (i % 2 ? 0.5f : -0.5f);
        limbus_track(&tracker, &found, i / 30.0);
    }
    assert_near(tracker.eyes.eyes[0].x, 100, 0.15);
    found.eyes[0].x = 130;
    limbus_track(&tracker, &found, 20 / 30.0);
    assert_near(tracker.eyes.eyes[0].x, 130, 0);
}

/* Takes ownership of the image. */
static limbus_quality quality_of(limbus_image image) {
    limbus_irises found;
    limbus_quality quality;
    assert_ok(limbus_segment(workspace, &image, &found));
    assert_ok(limbus_assess(workspace, &image, found.irises, &quality));
    limbus_image_free(&image);
    return quality;
}

TEST(metrics_follow_their_formulas) {
    limbus_image image = posed_eye((eye_scene){.identity = 2, .pose = eye_pose(160, 120, 80, 0, false)}, 320, 240);
    limbus_irises found;
    assert_ok(limbus_segment(workspace, &image, &found));
    limbus_segmentation *s = found.irises;
    s->pupil.circle = (limbus_circle){112, 120, 32};
    s->iris.circle = (limbus_circle){104, 120, 80};
    for (int i = 0; i < BOUNDARY_POINTS; i++) { /* |C_2| is 32 times the amplitude */
        const float radius = 32 + 0.5f * boundary_direction(2 * i).x;
        s->pupil.points[i] =
            (limbus_point){112 + radius * boundary_direction(i).x, 120 + radius * boundary_direction(i).y};
    }
    memset(s->maps.usable, 1, sizeof s->maps.usable);
    memset(s->maps.between_lids, 1, sizeof s->maps.between_lids);
    for (int y = 0; y < 240; y++)
        for (int x = 0; x < 320; x++)
            image_row(&image, y)[x] = length((float)x - 112, (float)y - 120) < 32   ? 20
                                      : length((float)x - 104, (float)y - 120) < 80 ? 100
                                      : y % 4 < 2                                   ? 190
                                                                                    : 210;
    limbus_quality q;
    assert_ok(limbus_assess(workspace, &image, s, &q));
    assert_near(q.usable_area, 100, 0.1);
    assert_near(q.iris_sclera_contrast, 100 * 100.0 / 260, 2.6);
    assert_near(q.iris_pupil_contrast, 100 * 2 / 2.75, 0.01);
    assert_near(q.pupil_circularity, 100 - 16.0 * 16 / 64, 0.05);
    assert_near(q.pupil_dilation, 40, 0.01);
    assert_near(q.concentricity, 90, 0.01);
    assert_near(q.margin, 50, 0.01);
    assert_near(q.grey_scale_use, 1.73, 0.02); /* shares 0.042, 0.220, and 0.369 twice */
    assert_near(q.snr, 10, 0.1);

    memset(image.pixels, 0, 320 * 240);
    image_row(&image, 4)[4] = 10; /* under the kernel's centre, -40, and twice at the middle of its edge, 2 */
    assert_near(focus_power(&(limbus_image){image.pixels, 13, 13, 320}), (400.0 * 400 + 2 * 20 * 20) / 4, 0);
    limbus_image_free(&image);
}

static limbus_image spoilt_eye(float gain, float blur, float noise) {
    canvas c;
    limbus_image image;
    rng r = random_stream(1, 0);
    assert_ok(canvas_new(280, 210, &c));
    assert_ok(image_new(280, 210, &image));
    compose_capture(&c, (eye_scene){.identity = 2}, 70, &r);
    canvas_blur(&c, c.grey, blur);
    for (int i = 0; i < c.size; i++)
        c.grey[i] *= gain;
    add_noise(&c, noise, &r);
    canvas_export(&c, c.grey, &image);
    canvas_free(&c);
    return image;
}

TEST(a_refusal_says_what_to_do) {
    const limbus_quality good = quality_of(spoilt_eye(1, 0.2f, 0)), blurred = quality_of(spoilt_eye(1, 3.5f, 0));
    assert_int_equal(good.advice, LIMBUS_OK);
    assert_int_equal(blurred.advice, LIMBUS_HOLD_STILL);
    assert_true(blurred.score < good.score);
    assert_int_equal(quality_of(spoilt_eye(0.12f, 0.2f, 0.012f)).advice, LIMBUS_MORE_LIGHT);
    assert_int_equal(quality_of(captured_eye((eye_scene){.identity = 2}, 36, 0)).advice, LIMBUS_COME_CLOSER);
    assert_int_equal(
        quality_of(posed_eye((eye_scene){.identity = 2, .pose = {56, 0, 0, 72, 130, 100}}, 260, 200)).advice,
        LIMBUS_LOOK_AT_CAMERA);
    assert_int_equal(
        quality_of(posed_eye((eye_scene){.identity = 2, .pose = eye_pose(160, 174, 125, 0, false)}, 320, 240)).advice,
        LIMBUS_MOVE_BACK);
}

TEST(a_mostly_covered_iris_is_told_to_open) {
    limbus_image image = spoilt_eye(1, 0.2f, 0);
    limbus_irises found;
    limbus_quality quality;
    assert_ok(limbus_segment(workspace, &image, &found));
    memset(found.irises[0].maps.usable, -1, LIMBUS_MAP_SIDE * 80); /* the top 80 rows of 128 */
    assert_ok(limbus_assess(workspace, &image, found.irises, &quality));
    assert_int_equal(quality.advice, LIMBUS_OPEN_EYES);
    limbus_image_free(&image);
}

TEST(a_cataract_is_no_reason_to_refuse) {
    for (uint64_t identity = 0; identity < 16; identity++) {
        const limbus_status healthy = quality_of(captured_eye((eye_scene){.identity = identity}, 60, 0)).advice;
        const eye_scene clouded = {.identity = identity, .effects = WITH(CATARACT)};
        assert_int_equal(quality_of(captured_eye(clouded, 60, 0)).advice, healthy);
    }
}

TEST(a_capture_keeps_the_sharpest_frames_then_stops_and_never_mixes_people) {
    film f;
    limbus_image frame;
    limbus_capture *capture;
    limbus_capture_progress progress = {0};
    assert_ok(film_open((film_script){.width = 1280, .height = 320, .frames = 30, .person = 5}, &f));
    assert_ok(image_new(1280, 320, &frame));
    assert_ok(limbus_capture_open(engine, 2, &capture));
    int count = 0;
    for (; count < f.script.frames && !progress.done; count++) {
        film_render(&f, count, &frame);
        assert_ok(limbus_capture_add(capture, &frame, count / 8.0, &progress));
    }
    assert_true(progress.done);
    for (limbus_side side = LIMBUS_RIGHT; side <= LIMBUS_LEFT; side++) {
        const limbus_shot *best = limbus_capture_shot(capture, side, 0),
                          *second = limbus_capture_shot(capture, side, 1);
        assert_near(best->frame, f.sharpest_frame, 3);
        assert_true(best->quality.score >= second->quality.score);
        assert_null(limbus_capture_shot(capture, side, 2));
    }
    limbus_image stranger = filmed_face((film_script){.person = 1});
    assert_ok(limbus_capture_add(capture, &stranger, count / 8.0, &progress));
    assert_int_equal(limbus_capture_shot(capture, LIMBUS_LEFT, 0)->frame, count);
    assert_null(limbus_capture_shot(capture, LIMBUS_LEFT, 1));
    limbus_capture_close(capture);
    limbus_image_free(&stranger), limbus_image_free(&frame);
    film_close(&f);
}

TEST(the_working_range_is_where_all_three_curves_pass) {
    calibration_point points[] = {{40, {40, 4, 0.8f}}, {10, {150, 9, 0.4f}}, {30, {50, 6, 0.8f}}, {20, {75, 8, 0.64f}},
                                  {30, {0, 0, 0}},     {30, {52, 7, 0.8f}},  {50, {30, 2, 0.8f}}};
    calibration c;
    assert_ok(calibrate(points, COUNT(points), (float[]){45, 3, 0.9f}, &c));
    assert_near(c.nearest, 25, 0.01);
    assert_near(c.farthest, 35, 0.01);
    assert_ok(calibrate(points, COUNT(points), (float[]){70, 3, 0.9f}, &c));
    assert_false(c.works);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(eyes_are_found_tilted_shut_in_a_strip_and_alone),
        cmocka_unit_test(a_face_matches_by_either_eye),
        cmocka_unit_test(only_blinks_count_as_blinks),
        cmocka_unit_test(tracking_damps_jitter_and_follows_a_move),
        cmocka_unit_test(metrics_follow_their_formulas),
        cmocka_unit_test(a_refusal_says_what_to_do),
        cmocka_unit_test(a_mostly_covered_iris_is_told_to_open),
        cmocka_unit_test(a_cataract_is_no_reason_to_refuse),
        cmocka_unit_test(a_capture_keeps_the_sharpest_frames_then_stops_and_never_mixes_people),
        cmocka_unit_test(the_working_range_is_where_all_three_curves_pass),
    };
    return cmocka_run_group_tests(tests, open_library, close_library);
}
