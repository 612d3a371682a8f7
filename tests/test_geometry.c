/* Boundaries, resampling, the search's tiles, and the labels of painted eyes. */
#include "support.h"

#include "iris/locate.h"

TEST(an_ellipse_is_recovered_from_part_of_its_outline) {
    const affine truth = {108, 5, 5, 96, 300.25f, 200.5f};
    limbus_point points[BOUNDARY_POINTS];
    for (int i = 0; i < BOUNDARY_POINTS; i++)
        points[i] = affine_apply(truth, boundary_direction(i).x, boundary_direction(i).y);
    for (int count = BOUNDARY_POINTS; count >= 52; count -= 12) {
        limbus_boundary boundary;
        assert_true(fit_ellipse(points, count, &boundary));
        const affine found = ellipse_of(&boundary);
        const double tolerance = count == BOUNDARY_POINTS ? 0.4 : 1.5;
        assert_near(length(found.dx - truth.dx, found.dy - truth.dy), 0, tolerance);
        assert_near(length(found.xx - truth.xx, found.yy - truth.yy), 0, tolerance);
        assert_near(found.xy, truth.xy, tolerance);
    }
}

TEST(a_contour_follows_a_shape_that_no_circle_does) {
    limbus_point points[BOUNDARY_POINTS];
    for (int i = 0; i < BOUNDARY_POINTS; i++) {
        const float radius = 40 + 5 * cosf(3 * TURN * (float)i / BOUNDARY_POINTS);
        points[i] = (limbus_point){70 + radius * boundary_direction(i).x, 50 + radius * boundary_direction(i).y};
    }
    limbus_boundary boundary;
    assert_true(fit_contour(points, BOUNDARY_POINTS, &boundary));
    assert_near(boundary.circle.r, 40, 0.3);
    for (int i = 0; i < BOUNDARY_POINTS; i++)
        assert_near(length(boundary.points[i].x - points[i].x, boundary.points[i].y - points[i].y), 0, 0.3);
    for (int i = 0; i < BOUNDARY_POINTS; i++)
        points[i] = (limbus_point){(float)i, 2 * (float)i};
    assert_false(fit_contour(points, BOUNDARY_POINTS, &boundary));
}

TEST(an_outline_is_traced_to_a_fraction_of_a_pixel) {
    static float logits[60 * 50];
    for (int y = 0; y < 50; y++)
        for (int x = 0; x < 60; x++)
            logits[y * 60 + x] = 17.3f - length((float)x - 30.4f, (float)y - 12.7f); /* cut by the top edge */
    limbus_point points[BOUNDARY_POINTS];
    limbus_circle circle;
    const int count = trace_outline((plane){logits, 60, 50, 1}, (limbus_point){28, 15}, points);
    assert_in_range(count, 40, BOUNDARY_POINTS - 8);
    assert_true(fit_circle(points, count, &circle));
    assert_near(length(circle.x - 30.4f, circle.y - 12.7f) + fabsf(circle.r - 17.3f), 0, 0.05);
}

TEST(resampling_keeps_positions_and_averages_fine_detail) {
    static resampler memory;
    limbus_image image;
    assert_ok(image_new(100, 60, &image));
    for (int y = 0; y < image.height; y++)
        for (int x = 0; x < image.width; x++)
            image_row(&image, y)[x] = (uint8_t)(x + 2 * y + (x + y) % 2 * 20);
    float grey[30 * 20];
    const window view = {-5.5f, 10.5f, 4, 30, 20};
    const pixel_box box = resample(&memory, &image, view, grey);
    assert_memory_equal(&box, (&(pixel_box){2, 0, 27, 13}), sizeof box);
    assert_near(grey[3 * 30 + 10], 34.5 + 2 * 22.5 + 10, 1e-3);
    assert_near(grey[19 * 30 + 10], 0, 0);
    resample(&memory, &image, (window){20.25f, 30, 0.5f, 30, 20}, grey);
    assert_near(grey[0], 20.25 + 60 + 5, 1e-3);
    limbus_image_free(&image);
}

TEST(some_view_shows_any_iris_whole_and_large_enough) {
    rng r = random_stream(2, 0);
    for (int trial = 0; trial < 300; trial++) {
        limbus_image image = {.width = (int)log_uniform(&r, 60, 8000)};
        image.height = (int)log_uniform(&r, 60, 6000);
        const float radius = log_uniform(&r, 20, (float)min_int(image.width, image.height) / 2 - 1);
        const float x = uniform(&r, radius, (float)image.width - radius - 1);
        const float y = uniform(&r, radius, (float)image.height - radius - 1);
        bool shown = false;
        window view;
        for (search s = search_start(&image); !shown && search_next(&s, &view);) {
            const float u = (x - view.left) / view.scale, v = (y - view.top) / view.scale, size = radius / view.scale;
            shown =
                size >= LOCATOR_LEAST_RADIUS && fabsf(u - 63.5f) + size <= 64.1f && fabsf(v - 47.5f) + size <= 48.1f;
        }
        assert_true(shown);
    }
}

/* A photo whose only bright pixels are its iris shows where the warp put them. */
TEST(labels_stay_true_when_a_real_pupil_is_reshaped) {
    const limbus_circle pupil = {82, 61, 20}, iris = {80, 60, 50};
    eye_photo photo = {0};
    assert_ok(image_new(160, 120, &photo.image));
    assert_ok(image_new(160, 120, &photo.mask));
    for (int y = 0; y < 120; y++)
        for (int x = 0; x < 160; x++)
            image_row(&photo.image, y)[x] = image_row(&photo.mask, y)[x] =
                255 * (length((float)x - iris.x, (float)y - iris.y) < iris.r &&
                       length((float)x - pupil.x, (float)y - pupil.y) > pupil.r);
    photo_label(&photo, pupil, iris);
    canvas c;
    assert_ok(canvas_new(128, 128, &c));
    for (int seed = 0; seed < 10; seed++) {
        rng r = random_stream(seed, 0);
        const effect_set effects =
            WITH(DILATION) | WITH(OVAL_PUPIL) | WITH(PEAKED_PUPIL) | WITH(OFF_CENTRE_PUPIL) | WITH(OFF_ANGLE);
        compose_eye(&c, &(eye_scene){.photo = &photo, .pose = eye_pose(64, 64, 55, 0.3f, seed % 2), .effects = effects},
                    &r);
        float wrong_mask = 0, wrong_discs = 0, area = 0;
        for (int i = 0; i < c.size; i++) {
            wrong_mask += fabsf(c.grey[i] - c.iris[i]);
            wrong_discs += fabsf(c.grey[i] - (c.limbus_disc[i] - c.pupil_disc[i]));
            area += c.grey[i];
        }
        assert_near(wrong_mask / area, 0, 0.01);
        assert_near(wrong_discs / area, 0, 0.04);
    }
    canvas_free(&c);
    photo_free(&photo);
}

TEST(every_effect_changes_the_picture_and_a_seed_repeats_it) {
    const eye_scene plain = {.identity = 4, .pose = eye_pose(80, 60, 40, 0, false)};
    canvas c;
    assert_ok(canvas_new(160, 120, &c));
    float *healthy = calloc(c.size, sizeof(float));
    for (int which = -2; which < EFFECT_COUNT; which++) {
        rng r = random_stream(1, 0);
        eye_scene scene = plain;
        scene.effects = which < 0 ? 0 : (effect_set)1 << which;
        compose_eye(&c, &scene, &r);
        if (which == -2)
            memcpy(healthy, c.grey, c.size * sizeof(float));
        float change = 0;
        for (int i = 0; i < c.size; i++)
            change += fabsf(c.grey[i] - healthy[i]);
        assert_true(which < 0 ? change == 0 : change > 1 && change < (float)c.size);
    }
    free(healthy);
    canvas_free(&c);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_ellipse_is_recovered_from_part_of_its_outline),
        cmocka_unit_test(a_contour_follows_a_shape_that_no_circle_does),
        cmocka_unit_test(an_outline_is_traced_to_a_fraction_of_a_pixel),
        cmocka_unit_test(resampling_keeps_positions_and_averages_fine_detail),
        cmocka_unit_test(some_view_shows_any_iris_whole_and_large_enough),
        cmocka_unit_test(labels_stay_true_when_a_real_pupil_is_reshaped),
        cmocka_unit_test(every_effect_changes_the_picture_and_a_seed_repeats_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
