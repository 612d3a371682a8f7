/* The station's behaviour, frame by frame, on a clock of the test's own. */
#include "support.h"

#include <sys/stat.h>
#include <unistd.h>

#include "capture/kiosk.h"
#include "capture/lamp.h"

enum { ANN = 1, STRANGER = 2 };
static const double FRAME_SECONDS = 0.25;

static limbus_gallery *gallery;
static limbus_image ann, stranger, nobody;
static kiosk k;
static double now;

static int enrol_ann(void **state) {
    if (open_library(state))
        return -1;
    limbus_image enrolled_face = filmed_face((film_script){.person = ANN, .take = 2});
    ann = filmed_face((film_script){.person = ANN, .take = 1});
    stranger = filmed_face((film_script){.person = STRANGER, .take = 1});
    limbus_enrolment *enrolment;
    assert_ok(image_new(ann.width, ann.height, &nobody));
    assert_ok(limbus_gallery_open(engine, NULL, NULL, &gallery));
    assert_ok(limbus_enrolment_open(&enrolment));
    assert_ok(limbus_enrolment_add_image(enrolment, workspace, &enrolled_face, LIMBUS_SIDE_UNKNOWN));
    assert_ok(limbus_gallery_enroll(gallery, "Ann", enrolment, 0, &(limbus_enrolled){0}));
    limbus_enrolment_close(enrolment);
    limbus_image_free(&enrolled_face);
    return enter_scratch_folder(state);
}

static int tidy_up(void **state) {
    kiosk_close(&k);
    limbus_gallery_close(gallery);
    limbus_image_free(&ann), limbus_image_free(&stranger), limbus_image_free(&nobody);
    return close_library(state) || leave_scratch_folder(state);
}

static void switch_on(float least_radius, float most_radius) {
    kiosk_close(&k);
    assert_ok(kiosk_open(engine, gallery, (kiosk_settings){least_radius, most_radius, 1e-4}, &k));
}

static kiosk_phase show_for(const limbus_image *frame, double seconds) {
    for (const double end = now + seconds; now < end;)
        assert_ok(kiosk_step(&k, frame, now += FRAME_SECONDS));
    return k.view.phase;
}

/* Returns the phase in which the capture ends. */
static kiosk_phase capture_of(const limbus_image *frame, double frame_seconds) {
    for (int frames = 0; frames < 100; frames++) {
        assert_ok(kiosk_step(&k, frame, now += frame_seconds));
        if (k.view.phase != PHASE_CAPTURING)
            break;
    }
    return k.view.phase;
}

TEST(eyes_wake_it_and_one_who_stays_is_welcomed_once) {
    switch_on(45, 72);
    assert_int_equal(show_for(&nobody, 1), PHASE_ASLEEP);
    assert_int_equal(show_for(&ann, FRAME_SECONDS), PHASE_WELCOME);
    assert_string_equal(k.view.person.name, "Ann");
    const int changes = k.view.changes;
    now += 2; /* as after a slow search */
    assert_int_equal(show_for(&ann, 8), PHASE_ASLEEP);
    assert_int_equal(k.view.changes, changes + 1);
    assert_string_equal(k.view.person.name, "");
    show_for(&nobody, 1);
    assert_int_equal(capture_of(&stranger, FRAME_SECONDS), PHASE_REFUSED);
}

TEST(refusals_in_a_row_bring_a_pause_that_ends) {
    switch_on(45, 72);
    int refusals = 0;
    for (kiosk_obey(&k, ORDER_RECOGNISE, now); k.view.phase == PHASE_CAPTURING && refusals < 20; refusals++) {
        assert_int_equal(capture_of(&stranger, FRAME_SECONDS), PHASE_REFUSED);
        kiosk_obey(&k, ORDER_RECOGNISE, now);
    }
    assert_int_equal(refusals, 6);
    show_for(&nobody, 1);
    assert_int_equal(show_for(&ann, 1), PHASE_PAUSED);
    now += 20;
    assert_int_equal(show_for(&ann, FRAME_SECONDS), PHASE_WELCOME);
}

TEST(an_attendants_capture_welcomes_nobody_and_waits_for_the_camera) {
    switch_on(45, 72);
    kiosk_obey(&k, ORDER_ENROL, now);
    assert_int_equal(show_for(NULL, 5), PHASE_NO_CAMERA);
    kiosk_obey(&k, ORDER_RECOGNISE, now);
    assert_int_equal(capture_of(&ann, FRAME_SECONDS), PHASE_CAPTURED);
    assert_non_null(limbus_capture_shot(k.capture, LIMBUS_LEFT, KIOSK_SHOTS - 1));
    kiosk_obey(&k, ORDER_ENROL, now);
    show_for(NULL, 21);
    assert_false(kiosk_is_attended(&k));
    assert_int_equal(show_for(&nobody, 1), PHASE_ASLEEP);
}

TEST(the_guide_follows_the_size_of_the_iris) {
    switch_on(41, 61);
    show_for(&stranger, FRAME_SECONDS);
    assert_near(k.view.closeness, 0.5, 0.1); /* the radius is 51 */
    assert_int_equal(k.view.advice, LIMBUS_OK);
    assert_int_equal(show_for(&nobody, 4), PHASE_ASLEEP); /* who walks off gets no decision */
}

TEST(a_lamp_that_changes_nothing_in_the_dark_seems_dead) {
    limbus_image dark;
    assert_ok(image_new(stranger.width, stranger.height, &dark));
    for (int y = 0; y < dark.height; y++)
        for (int x = 0; x < dark.width; x++)
            image_row(&dark, y)[x] = image_row(&stranger, y)[x] / 9;
    for (int lamp_works = 0; lamp_works < 2; lamp_works++) {
        switch_on(45, 72);
        show_for(&nobody, 1);
        if (lamp_works)
            kiosk_obey(&k, ORDER_RECOGNISE, now);
        show_for(&dark, FRAME_SECONDS);
        assert_int_equal(capture_of(&dark, 2), PHASE_TRY_AGAIN);
        assert_int_equal(k.view.advice, LIMBUS_MORE_LIGHT);
        assert_int_equal(k.view.lamp_seems_dead, !lamp_works);
    }
    limbus_image_free(&dark);
}

TEST(a_lamp_is_never_lit_without_the_kernels_timer) {
    assert_int_equal(mkdir("nir", 0700), 0);
    write_text("nir/trigger", "");
    write_text("nir/brightness", "");
    lamp l = lamp_named(".", "nir");
    assert_int_equal(lamp_hold(&l, true, 0), LIMBUS_FILE_ERROR);
    assert_contains(limbus_last_error(), "nir/state");
    struct stat trigger = {0}, brightness = {0};
    assert_false(stat("nir/trigger", &trigger) || stat("nir/brightness", &brightness));
    assert_int_equal(trigger.st_size, strlen("transient\n"));
    assert_int_equal(brightness.st_size, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(eyes_wake_it_and_one_who_stays_is_welcomed_once),
        cmocka_unit_test(refusals_in_a_row_bring_a_pause_that_ends),
        cmocka_unit_test(an_attendants_capture_welcomes_nobody_and_waits_for_the_camera),
        cmocka_unit_test(the_guide_follows_the_size_of_the_iris),
        cmocka_unit_test(a_lamp_that_changes_nothing_in_the_dark_seems_dead),
        cmocka_unit_test(a_lamp_is_never_lit_without_the_kernels_timer),
    };
    return cmocka_run_group_tests(tests, enrol_ann, tidy_up);
}
