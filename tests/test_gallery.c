/* Enrolling, recognising and deleting, through the library. */
#include "gallery_support.h"

#include <pthread.h>
#include <stdatomic.h>

#include "gallery/enrolment.h"
#include "iris/rates.h"
#include "iris/template.h"

static limbus_identification identified(limbus_gallery *g, limbus_sample probe) {
    limbus_identification result;
    assert_ok(limbus_gallery_identify(g, &probe, 1, &result));
    return result;
}

TEST(people_are_recognised_after_reopening_until_they_are_deleted) {
    const char *location = new_location();
    limbus_gallery *g;
    assert_status(limbus_gallery_open(engine, location, NULL, &g), LIMBUS_NO_GALLERY);
    g = open_gallery(location);
    assert_string_equal(who_is(g, 1), "");
    limbus_enrolled ada;
    assert_ok(enroll_eyes(g, " Ada\u00a0", EYES(1, 2, 1), 0, 0, &ada));
    assert_true(ada.is_new && ada.person.eyes == 2 && ada.person.samples == 3 && ada.stored == 3);
    assert_ok(enroll_eyes(g, "Bo", EYES(3), 0, 0, NULL));
    limbus_gallery_close(g);

    g = open_gallery(location);
    const limbus_gallery_info info = limbus_gallery_describe(g);
    assert_true(info.people == 2 && info.eyes == 3 && info.samples == 4 && !info.key_is_new);
    const limbus_identification found = identified(g, one_eye(2, 5));
    assert_true(found.decision == LIMBUS_MATCH && found.count == 1 && found.candidates[0].id == ada.person.id);
    assert_string_equal(found.candidates[0].name, "Ada");
    assert_true(found.candidates[0].extrapolated && found.candidates[0].false_match_rate < 1e-9);
    assert_int_equal(identified(g, one_eye(4, 5)).decision, LIMBUS_NO_MATCH);

    limbus_identification claim;
    const limbus_sample bo = one_eye(3, 5);
    assert_ok(limbus_gallery_verify(g, "Bo", &bo, &claim));
    assert_int_equal(claim.decision, LIMBUS_MATCH);
    assert_ok(limbus_gallery_verify(g, "Ada", &bo, &claim));
    assert_true(claim.decision == LIMBUS_NO_MATCH && claim.count == 1 && !claim.candidates[0].match);
    assert_status(limbus_gallery_verify(g, "Cy", &bo, &claim), LIMBUS_NO_SUCH_PERSON);
    assert_int_equal(claim.decision, LIMBUS_UNDECIDED);

    assert_ok(limbus_gallery_delete(g, ada.person.id));
    assert_string_equal(who_is(g, 1), "");
    assert_status(limbus_gallery_delete(g, ada.person.id), LIMBUS_NO_SUCH_PERSON);
    limbus_enrolled again;
    assert_ok(enroll_eyes(g, "Ada", EYES(1), 0, 0, &again));
    assert_int_equal(again.person.id, 3);

    limbus_event events[8];
    int count;
    assert_ok(limbus_gallery_events(g, ada.person.id, 0, events, COUNT(events), &count));
    assert_int_equal(count, 4);
    const char *const KINDS[] = {"delete", "reject", "identify", "enroll"};
    for (int i = 0; i < count; i++)
        assert_string_equal(events[i].kind, KINDS[i]);
    assert_ok(limbus_gallery_events(g, 0, 3, events, COUNT(events), &count));
    assert_true(count == 2 && events[0].number == 2 && events[0].station == 1);
    assert_ok(limbus_gallery_check(g));
    limbus_gallery_close(g);
}

static void note_pair(void *text, const limbus_candidate *a, const limbus_candidate *b) {
    sprintf(strchr(text, 0), "%s=%s;", a->name, b->name);
}

TEST(an_eye_has_one_name_unless_duplicates_are_allowed) {
    limbus_gallery *g = open_gallery(new_location());
    limbus_enrolled result;
    assert_ok(enroll_eyes(g, "Ada", EYES(1, 2), 0, 0, NULL));
    assert_ok(enroll_eyes(g, "Bo", EYES(3), 0, 0, NULL));
    assert_status(enroll_eyes(g, "Cy", EYES(4, 2), 1, 0, &result), LIMBUS_DUPLICATE);
    assert_contains(limbus_last_error(), "'Ada'");
    assert_string_equal(result.person.name, "Ada");
    assert_string_equal(who_is(g, 4), "");
    assert_status(enroll_eyes(g, "Bo", EYES(2), 1, 0, NULL), LIMBUS_DUPLICATE);

    assert_ok(enroll_eyes(g, "Cy", EYES(1, 2), 1, LIMBUS_ALLOW_DUPLICATE, NULL));
    assert_int_equal(identified(g, one_eye(1, 9)).count, 2);
    char pairs[256] = "";
    assert_ok(limbus_gallery_dedupe(g, note_pair, pairs));
    assert_string_equal(pairs, "Ada=Cy;");
    limbus_gallery_close(g);
}

TEST(a_person_has_two_eyes_at_most) {
    limbus_gallery *g = open_gallery(new_location());
    limbus_enrolled r;
    assert_ok(enroll_eyes(g, "Ada", EYES(1), 0, 0, NULL));
    assert_status(enroll_eyes(g, "Ada", EYES(1), 1, LIMBUS_NEW_PERSON, NULL), LIMBUS_NAME_TAKEN);
    assert_status(enroll_eyes(g, "Ada", EYES(5, 5, 6), 0, 0, NULL), LIMBUS_OTHER_PERSON); /* another Ada */
    assert_ok(enroll_eyes(g, "Ada", EYES(2), 0, 0, &r));
    assert_true(!r.is_new && r.new_eyes == 1 && r.person.eyes == 2);
    assert_status(enroll_eyes(g, "Ada", EYES(3), 0, 0, NULL), LIMBUS_OTHER_PERSON);
    assert_ok(enroll_eyes(g, "Ada", EYES(2, 3), 1, 0, &r));
    assert_true(r.stored == 1 && r.new_eyes == 0);
    assert_string_equal(who_is(g, 3), "");

    assert_status(enroll_eyes(g, "Bo", EYES(7, 8, 9), 0, 0, NULL), LIMBUS_OTHER_PERSON);
    assert_ok(enroll_eyes(g, "Bo", EYES(9, 7, 8, 7, 8), 0, 0, &r));
    assert_int_equal(r.stored, 4);
    assert_string_equal(who_is(g, 9), "");

    const int64_t revision = limbus_gallery_describe(g).revision;
    assert_ok(enroll_eyes(g, "Ada", EYES(1), 0, 0, &r));
    assert_true(r.stored == 0 && limbus_gallery_describe(g).revision == revision);
    for (int capture = 10; capture < 12 + LIMBUS_MAX_SAMPLES; capture++)
        assert_ok(enroll_eyes(g, "Ada", EYES(1), capture, 0, &r));
    assert_int_equal(r.person.samples, LIMBUS_MAX_SAMPLES + 2);
    assert_ok(limbus_gallery_check(g));
    limbus_gallery_close(g);
}

static limbus_status enroll_image(limbus_gallery *g, const char *name, limbus_image image, limbus_side side,
                                  limbus_enrolled *result) {
    limbus_enrolment *offer;
    assert_ok(limbus_enrolment_open(&offer));
    assert_ok(limbus_enrolment_add_image(offer, workspace, &image, side));
    limbus_image_free(&image);
    const limbus_status status = limbus_gallery_enroll(g, name, offer, 0, result);
    assert_int_equal(limbus_enrolment_eye_at(offer, 0)->status, status);
    limbus_enrolment_close(offer);
    return status;
}

static limbus_image rendered(uint64_t eye, int capture) {
    return captured_eye((eye_scene){.identity = eye}, 60, capture);
}

TEST(sides_keep_strangers_out_and_never_decide_a_match) {
    limbus_gallery *g = open_gallery(new_location());
    limbus_enrolled r;
    assert_ok(enroll_image(g, "Ada", rendered(1, 0), LIMBUS_LEFT, &r));
    assert_status(enroll_image(g, "Ada", rendered(2, 0), LIMBUS_LEFT, &r), LIMBUS_OTHER_PERSON);
    assert_ok(enroll_image(g, "Ada", rendered(1, 1), LIMBUS_RIGHT, &r));
    assert_int_equal(r.person.eyes, 1);
    assert_status(enroll_image(g, "Bo", rendered(1, 2), LIMBUS_RIGHT, &r), LIMBUS_DUPLICATE);
    assert_status(enroll_image(g, "Bo", captured_eye((eye_scene){.identity = 2}, 30, 0), 0, &r), LIMBUS_COME_CLOSER);

    assert_ok(enroll_image(g, "Cy", filmed_face((film_script){.person = 7}), LIMBUS_LEFT, &r));
    limbus_stored_sample first, second;
    assert_ok(limbus_gallery_sample(g, r.person.id, 0, &first, NULL, NULL));
    assert_ok(limbus_gallery_sample(g, r.person.id, 1, &second, NULL, NULL));
    assert_true(first.side + second.side == LIMBUS_LEFT + LIMBUS_RIGHT && first.eye != second.eye);
    limbus_gallery_close(g);
}

/* Returns a letter for each capture of eye 1: whether it was stored. */
static const char *stored_of(const int captures[3], const limbus_status advice[3]) {
    static char stored[4];
    limbus_gallery *g = open_gallery(NULL);
    limbus_enrolment *offer;
    assert_ok(limbus_enrolment_open(&offer));
    for (int i = 0; i < 3; i++) {
        const limbus_sample sample = one_eye(1, captures[i]);
        assert_ok(limbus_enrolment_add_sample(offer, &sample));
        offer->eyes[i].advice = advice[i];
    }
    limbus_gallery_enroll(g, "Ada", offer, 0, &(limbus_enrolled){0});
    for (int i = 0; i < 3; i++)
        stored[i] = limbus_enrolment_eye_at(offer, i)->stored ? 'y' : 'n';
    limbus_enrolment_close(offer);
    limbus_gallery_close(g);
    return stored;
}

TEST(a_drooping_lid_is_enrolled_if_its_images_agree_and_none_is_better) {
    const limbus_status LID = LIMBUS_OPEN_EYES, BLUR = LIMBUS_HOLD_STILL;
    assert_string_equal(stored_of((int[]){1, 2, 3}, (limbus_status[]){LID, LID, BLUR}), "yyn");
    assert_string_equal(stored_of((int[]){1, 2, 3}, (limbus_status[]){LID, LID, LIMBUS_OK}), "nny");
    assert_string_equal(stored_of((int[]){1, 1, 3}, (limbus_status[]){LID, LID, BLUR}), "nnn");
    assert_string_equal(stored_of((int[]){1, 2, 3}, (limbus_status[]){BLUR, BLUR, BLUR}), "nnn");
}

/* A capture that alone is near, but not within, the threshold. */
static limbus_template doubtful(uint64_t eye, const limbus_template *enrolled) {
    for (int capture = 1;; capture++) {
        const limbus_template t = noisy_eye(eye, capture, 0.4f + 0.0001f * (float)(capture % 1000));
        limbus_comparison c;
        assert_ok(limbus_compare(engine, &t, enrolled, &c));
        if (c.distance > DEFAULT_THRESHOLD + 0.001f && c.distance < DEFAULT_THRESHOLD + 0.006f)
            return t;
        assert_true(capture < 5000);
    }
}

TEST(two_eyes_are_fused_but_not_one_eye_twice) {
    limbus_gallery *g = open_gallery(new_location());
    assert_ok(enroll_eyes(g, "Ada", EYES(1, 2), 0, 0, NULL));
    const limbus_template first = doubtful(1, one_eye(1, 0).eyes), second = doubtful(2, one_eye(2, 1000).eyes);
    const struct {
        limbus_sample probe;
        limbus_decision decision;
    } CASES[] = {{{1, {first}}, LIMBUS_NO_MATCH},
                 {{2, {first, first}}, LIMBUS_NO_MATCH},
                 {{2, {first, second}}, LIMBUS_MATCH},
                 {{2, {second, first}}, LIMBUS_MATCH}};
    for (int i = 0; i < COUNT(CASES); i++) {
        limbus_identification result;
        assert_ok(limbus_gallery_verify(g, "Ada", &CASES[i].probe, &result));
        assert_int_equal(result.decision, CASES[i].decision);
    }
    limbus_gallery_close(g);
}

TEST(poor_and_foreign_probes_decide_nothing) {
    limbus_gallery *g = open_gallery(new_location());
    assert_ok(enroll_numbered(g, 1));
    limbus_sample probes[2] = {one_eye(1, 1), one_eye(1, 2)};
    limbus_identification results[2];
    template_fields fields;
    assert_ok(template_open(probes->eyes, &fields));
    fields.flaw = LIMBUS_NO_TEXTURE;
    template_seal(&fields, probes->eyes);
    assert_ok(limbus_gallery_identify(g, probes, 2, results));
    assert_true(results[0].decision == LIMBUS_UNDECIDED && results[0].reason == LIMBUS_NO_TEXTURE);
    assert_int_equal(results[1].decision, LIMBUS_MATCH);
    fields.flaw = LIMBUS_OK;
    fields.encoder_id++;
    template_seal(&fields, probes->eyes);
    assert_status(limbus_gallery_identify(g, probes, 1, results), LIMBUS_OTHER_ENCODER);
    assert_status(limbus_gallery_verify(g, "p1", probes, results), LIMBUS_OTHER_ENCODER);
    limbus_gallery_close(g);
}

TEST(names_are_text_and_nothing_more) {
    limbus_gallery *g = open_gallery(new_location());
    char longest[LIMBUS_NAME_SIZE + 1] = {0};
    memset(longest, 'x', LIMBUS_NAME_SIZE);
    const char *const BAD[] = {"", "  ", "a\nb", "\x1b[2J", "caf\xe9", "a\xe2\x80\xa8", longest, NULL};
    for (int i = 0; i < COUNT(BAD); i++)
        assert_status(enroll_eyes(g, BAD[i], EYES(1), 0, 0, NULL), LIMBUS_BAD_ARGUMENT);
    const char *const GOOD[] = {"'; DROP TABLE limbus_people; --", "%s%n", "Élodie Ødegård", "王芳", longest + 1};
    for (int i = 0; i < COUNT(GOOD); i++) {
        assert_ok(enroll_eyes(g, GOOD[i], EYES(1u + i), 0, 0, NULL));
        assert_string_equal(who_is(g, 1 + i), GOOD[i]);
    }
    limbus_person people[3];
    int count;
    assert_ok(limbus_gallery_list(g, "éLODIE ø", 0, people, 3, &count));
    assert_true(count == 1 && people[0].id == 3);
    assert_ok(limbus_gallery_list(g, NULL, 3, people, 3, &count));
    assert_true(count == 2 && strcmp(people[1].name, longest + 1) == 0);
    limbus_gallery_close(g);
}

TEST(shares_divide_the_people_and_the_threshold_follows_the_whole) {
    const char *location = new_location();
    limbus_gallery *g = open_gallery(location), *shares[3];
    const float empty = limbus_gallery_describe(g).threshold;
    for (int i = 1; i <= 300; i++)
        assert_ok(enroll_numbered(g, i));
    const float threshold = limbus_gallery_describe(g).threshold;
    assert_true(threshold < empty);
    assert_near(300 * false_match_rate(threshold), 1e-4, 1e-6);
    limbus_gallery_settings settings = limbus_gallery_default_settings();
    for (settings.shares = 3; settings.share < 3; settings.share++) {
        assert_ok(limbus_gallery_open(engine, location, &settings, &shares[settings.share]));
        assert_true(limbus_gallery_describe(shares[settings.share]).threshold == threshold);
        for (int i = 1; i <= 300; i += 23)
            assert_int_equal(who_is(shares[settings.share], i)[0] == 'p', i % 3 == settings.share);
    }
    assert_ok(enroll_numbered(g, 301));
    assert_soon(strcmp(who_is(shares[1], 301), "p301") == 0);
    assert_status(enroll_numbered(shares[0], 302), LIMBUS_BAD_ARGUMENT);
    for (int i = 0; i < 3; i++)
        limbus_gallery_close(shares[i]);
    limbus_gallery_close(g);
}

TEST(changes_reach_another_station_by_themselves) {
    const char *location = new_location();
    limbus_gallery *here = open_gallery(location), *there = open_gallery(location);
    assert_ok(limbus_gallery_load(there));
    assert_ok(enroll_numbered(here, 1));
    assert_soon(strcmp(who_is(there, 1), "p1") == 0);
    identified(there, one_eye(1, 1));
    assert_soon(run_sql(location, "SELECT count(*) FROM limbus_events") == 2);
    assert_ok(limbus_gallery_delete(here, 1));
    assert_soon(strcmp(who_is(there, 1), "") == 0);
    limbus_gallery_close(here);
    limbus_gallery_close(there);
}

typedef struct {
    limbus_gallery *gallery;
    atomic_int started, wrong;
} crowd;

/* Even threads look for one who stays. Odd ones come and go. */
static void *mill_about(void *context) {
    crowd *c = context;
    const int thread = c->started++;
    for (int i = 0; i < (thread % 2 ? 15 : 300); i++) {
        limbus_enrolled r;
        const char *name = thread == 1 ? "one" : "three";
        if (thread % 2 == 0)
            c->wrong += strcmp(who_is(c->gallery, 100), "p100") != 0;
        else
            c->wrong += enroll_eyes(c->gallery, name, EYES((uint64_t)thread), i, 0, &r) ||
                        strcmp(who_is(c->gallery, thread), name) != 0 ||
                        limbus_gallery_delete(c->gallery, r.person.id) || who_is(c->gallery, thread)[0];
    }
    return NULL;
}

TEST(threads_share_one_gallery) {
    crowd c = {open_gallery(on_postgres() ? new_location() : NULL), 0, 0};
    assert_ok(enroll_numbered(c.gallery, 100));
    pthread_t threads[4];
    for (int i = 0; i < COUNT(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, mill_about, &c), 0);
    for (int i = 0; i < COUNT(threads); i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(c.wrong, 0);
    assert_ok(limbus_gallery_check(c.gallery));
    limbus_gallery_close(c.gallery);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(people_are_recognised_after_reopening_until_they_are_deleted),
        cmocka_unit_test(an_eye_has_one_name_unless_duplicates_are_allowed),
        cmocka_unit_test(a_person_has_two_eyes_at_most),
        cmocka_unit_test(sides_keep_strangers_out_and_never_decide_a_match),
        cmocka_unit_test(a_drooping_lid_is_enrolled_if_its_images_agree_and_none_is_better),
        cmocka_unit_test(two_eyes_are_fused_but_not_one_eye_twice),
        cmocka_unit_test(poor_and_foreign_probes_decide_nothing),
        cmocka_unit_test(names_are_text_and_nothing_more),
        cmocka_unit_test(shares_divide_the_people_and_the_threshold_follows_the_whole),
        cmocka_unit_test(changes_reach_another_station_by_themselves),
        cmocka_unit_test(threads_share_one_gallery),
    };
    return cmocka_run_group_tests(tests, set_up_galleries, tear_down_galleries);
}
