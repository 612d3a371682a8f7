/* Keys, privacy, copies and changes of encoder. */
#include "gallery_support.h"

#include <sys/stat.h>
#include <unistd.h>

#include "gallery/key_file.h"
#include "gallery/store.h"

static void copy_file(const char *from, const char *to) {
    byte_buffer file;
    assert_ok(file_read(from, 1 << 30, &file));
    assert_ok(file_write(to, file.data, file.size));
    assert_int_equal(chmod(to, 0600), 0);
    free(file.data);
}

static void assert_knows(const char *location, const char *key_file, uint64_t eye, const char *name) {
    limbus_gallery *g;
    assert_ok(open_with_key(location, key_file, &g));
    assert_string_equal(who_is(g, eye), name);
    assert_ok(limbus_gallery_check(g));
    limbus_gallery_close(g);
}

TEST(the_key_is_private_and_no_other_opens_the_gallery) {
    const char *location = new_location();
    limbus_gallery *g = open_gallery(location), *other = open_gallery(new_location()), *refused;
    const limbus_gallery_info info = limbus_gallery_describe(g);
    struct stat about;
    assert_true(info.key_is_new && stat(info.key_file, &about) == 0 && (about.st_mode & 0777) == 0600);
    assert_contains(info.key_file, "/.config/limbus/keys/");
    assert_status(open_with_key(location, limbus_gallery_describe(other).key_file, &refused), LIMBUS_WRONG_KEY);
    assert_status(open_with_key(location, "missing.key", &refused), LIMBUS_WRONG_KEY);
    assert_int_equal(access("missing.key", F_OK), -1);
    write_text("notes.txt", "not a key");
    assert_status(open_with_key(new_location(), "notes.txt", &refused), LIMBUS_WRONG_KEY);
    copy_file(info.key_file, "open.key");
    assert_int_equal(chmod("open.key", 0644), 0);
    assert_status(open_with_key(location, "open.key", &refused), LIMBUS_WRONG_KEY);
    assert_contains(limbus_last_error(), "chmod 600");
    assert_int_equal(remove(info.key_file), 0);
    assert_status(open_with_key(location, NULL, &refused), LIMBUS_WRONG_KEY);
    assert_contains(limbus_last_error(), info.id);
    limbus_gallery_close(g);
    limbus_gallery_close(other);
}

TEST(stations_are_added_follow_a_new_key_and_are_shut_out) {
    const char *location = new_location();
    limbus_gallery *first, *door, *refused;
    assert_ok(open_with_key(location, "first.key", &first));
    assert_ok(enroll_numbered(first, 1));
    assert_ok(limbus_gallery_add_station(first, "door", "door.key"));
    assert_status(limbus_gallery_add_station(first, "door", "other.key"), LIMBUS_NAME_TAKEN);
    assert_status(limbus_gallery_add_station(first, "gate", "door.key"), LIMBUS_NAME_TAKEN);
    assert_ok(open_with_key(location, "door.key", &door));
    assert_string_equal(who_is(door, 1), "p1");

    assert_ok(limbus_gallery_copy(first, "before.db"));
    copy_file("first.key", "old.key");
    assert_ok(limbus_gallery_rotate_key(first));
    assert_status(open_with_key(location, "old.key", &refused), LIMBUS_WRONG_KEY);
    assert_ok(enroll_numbered(door, 2));
    assert_knows(location, "first.key", 2, "p2");
    assert_knows("before.db", "first.key", 1, "p1");

    assert_status(limbus_gallery_remove_station(first, "first"), LIMBUS_BAD_ARGUMENT);
    assert_ok(limbus_gallery_remove_station(first, "door"));
    assert_status(enroll_numbered(door, 3), LIMBUS_WRONG_KEY);
    assert_string_equal(who_is(door, 1), "wrong_key");
    limbus_station stations[4];
    int count;
    assert_ok(limbus_gallery_stations(first, 0, stations, COUNT(stations), &count));
    assert_true(count == 1 && stations[0].is_this);
    assert_string_equal(who_is(first, 2), "p2");
    limbus_gallery_close(first);
    limbus_gallery_close(door);
}

TEST(a_gallery_copies_whole_between_stores) {
    const char *location = new_location(), *back = new_location();
    limbus_gallery *g = open_gallery(location), *copy;
    for (int i = 1; i <= 5; i++)
        assert_ok(enroll_numbered(g, i));
    assert_ok(limbus_gallery_delete(g, 5));
    assert_ok(limbus_gallery_copy(g, "copy.db"));
    assert_false(file_holds("copy.db", "SQLite format 3\0\x40\0\2", 19)); /* it needs no log beside it */
    assert_status(limbus_gallery_copy(g, "copy.db"), LIMBUS_FILE_ERROR);
    copy = open_gallery("copy.db");
    assert_int_not_equal(limbus_gallery_copy(copy, location), LIMBUS_OK);
    assert_ok(limbus_gallery_copy(copy, back));
    limbus_gallery_close(copy);
    limbus_gallery_close(g);
    assert_knows(back, NULL, 4, "p4");
    assert_int_equal(run_sql(back, "SELECT count(*) FROM limbus_events"), 6);
    g = open_gallery(back);
    limbus_enrolled next;
    assert_ok(enroll_eyes(g, "next", EYES(9), 0, 0, &next));
    assert_int_equal(next.person.id, 6);
    limbus_gallery_close(g);
}

static limbus_engine *other_encoder(void) {
    limbus_settings settings = limbus_default_settings();
    settings.encoder = "ica";
    limbus_engine *other;
    assert_ok(limbus_engine_open(&settings, &other));
    return other;
}

static void enroll_rendered(limbus_gallery *g, const char *name, uint64_t eye, float radius) {
    limbus_enrolment *offer;
    limbus_image image = captured_eye((eye_scene){.identity = eye}, radius, 0);
    assert_ok(limbus_enrolment_open(&offer));
    assert_ok(limbus_enrolment_add_image(offer, workspace, &image, LIMBUS_SIDE_UNKNOWN));
    assert_ok(limbus_gallery_enroll(g, name, offer, 0, &(limbus_enrolled){0}));
    limbus_enrolment_close(offer);
    limbus_image_free(&image);
}

static void assert_recognises(limbus_gallery *g, const limbus_engine *encoder, uint64_t eye, const char *name) {
    limbus_workspace *own;
    limbus_sample probe;
    limbus_identification result;
    limbus_image image = captured_eye((eye_scene){.identity = eye}, 70, 1);
    assert_ok(limbus_workspace_open(encoder, &own));
    assert_ok(limbus_make_sample(own, &image, &probe));
    assert_ok(limbus_gallery_search(g, &probe, 1, &result));
    assert_string_equal(result.candidates[0].name, name);
    limbus_workspace_close(own);
    limbus_image_free(&image);
}

TEST(kept_crops_carry_everyone_to_a_new_encoder) {
    const char *location = new_location();
    limbus_gallery *old = open_gallery(location), *g;
    assert_ok(enroll_eyes(old, "Ada", EYES(11), 0, 0, NULL));
    enroll_rendered(old, "Ada", 1, 70);
    enroll_rendered(old, "Bo", 2, 230);
    assert_ok(enroll_eyes(old, "Cy", EYES(13), 0, 0, NULL));
    limbus_engine *other = other_encoder();
    assert_ok(limbus_gallery_open(other, location, NULL, &g));
    assert_status(limbus_gallery_load(g), LIMBUS_OTHER_ENCODER);
    int64_t dropped;
    assert_status(limbus_gallery_reencode(g, &dropped), LIMBUS_BAD_ARGUMENT);
    assert_contains(limbus_last_error(), "'Cy'");
    assert_recognises(old, engine, 2, "Bo");

    assert_ok(limbus_gallery_delete(g, 3));
    assert_ok(limbus_gallery_reencode(g, &dropped));
    assert_int_equal(dropped, 1);
    assert_recognises(g, other, 1, "Ada");
    assert_recognises(g, other, 2, "Bo");
    assert_ok(limbus_gallery_check(g));
    assert_soon(strcmp(who_is(old, 11), "other_encoder") == 0);
    assert_status(enroll_numbered(old, 4), LIMBUS_OTHER_ENCODER);
    limbus_gallery_close(g);
    limbus_gallery_close(old);
    limbus_engine_close(other);
}

/* It holds the rendered eye.png, and its key guards nothing else. */
TEST(a_gallery_of_format_1_still_opens) {
    copy_file(FIXTURES "/gallery.v1.db", "v1.db");
    copy_file(FIXTURES "/gallery.v1.key", "v1.key");
    limbus_gallery *g;
    assert_ok(open_with_key("v1.db", "v1.key", &g));
    assert_ok(limbus_gallery_check(g));
    assert_ok(limbus_gallery_reencode(g, NULL));
    limbus_image image;
    limbus_sample probe;
    limbus_identification result;
    assert_ok(limbus_image_read(FIXTURES "/eye.png", &image));
    assert_ok(limbus_make_sample(workspace, &image, &probe));
    assert_ok(limbus_gallery_identify(g, &probe, 1, &result));
    assert_string_equal(result.candidates[0].name, "Zoë");
    limbus_image_free(&image);
    limbus_gallery_close(g);
}

enum { PEOPLE = 400, TRACE = 16 };

typedef struct {
    int count;
    uint8_t pieces[12 * PEOPLE][TRACE];
} traces;

/* The start and the end of each value. */
static limbus_status note_traces(void *context, const sql_value *row) {
    traces *t = context;
    for (; row->bytes; row++) {
        assert_true(t->count + 2 <= COUNT(t->pieces));
        memcpy(t->pieces[t->count++], row->bytes, TRACE);
        memcpy(t->pieces[t->count++], (const uint8_t *)row->bytes + row->size - TRACE, TRACE);
    }
    return LIMBUS_OK;
}

static void note_person(store *s, int64_t id, traces *t) {
    assert_ok(store_query(s, note_traces, t, "SELECT name_tag, record FROM limbus_people WHERE id = $1",
                          VALUES(INTEGER(id))));
    assert_ok(
        store_query(s, note_traces, t, "SELECT record FROM limbus_crops WHERE id = $1 * 32", VALUES(INTEGER(id))));
}

static int count_traces(const char *path, const traces *t) {
    byte_buffer file;
    assert_ok(file_read(path, 1 << 30, &file));
    int found = 0;
    for (int i = 0; i < t->count; i++)
        found += memmem(file.data, file.size, t->pieces[i], TRACE) != NULL;
    free(file.data);
    return found;
}

/* Rows that grow and go in random order make SQLite move others about, which can leave copies of them behind. */
TEST(the_file_shows_nothing_and_keeps_nothing_of_the_deleted) {
    if (on_postgres())
        skip();
    limbus_gallery *g = open_gallery("private.db"), *reader = open_gallery("private.db");
    assert_ok(enroll_eyes(g, "Wilhelmina", EYES(1000), 0, 0, NULL));
    const limbus_sample sample = one_eye(1000, 0);
    const char *const FILES[] = {"private.db", "private.db-wal"};
    for (int i = 0; i < COUNT(FILES); i++)
        assert_false(file_holds(FILES[i], "Wilhelmina", 10) || file_holds(FILES[i], sample.eyes->bytes + 99, 8));
    assert_true(file_holds("private.db", "limbus_people", 13));

    static traces gone;
    store s;
    assert_ok(store_open("private.db", false, &s));
    for (int i = 2; i <= PEOPLE; i++)
        assert_ok(enroll_numbered(g, i));
    rng random = {1};
    bool deleted[PEOPLE + 1] = {0};
    for (int step = 0; step < 3 * PEOPLE / 2; step++) {
        const int id = 2 + random_below(&random, PEOPLE - 1);
        char name[16];
        snprintf(name, sizeof name, "p%d", id);
        if (deleted[id])
            continue;
        note_person(&s, id, &gone);
        deleted[id] = chance(&random, 0.4f);
        assert_ok(deleted[id] ? limbus_gallery_delete(g, id)
                              : enroll_eyes(g, name, EYES((uint64_t)id), 1 + step, 0, NULL));
        if (!deleted[id]) /* of one who stays, only the old record is gone */
            memmove(gone.pieces[gone.count - 6], gone.pieces[gone.count - 4], 2 * TRACE), gone.count -= 4;
    }
    assert_ok(limbus_gallery_delete(g, 1));
    assert_int_equal(count_traces("private.db", &gone) + count_traces("private.db-wal", &gone), 0);
    assert_ok(limbus_gallery_check(g));
    store_close(&s);
    limbus_gallery_close(g);
    limbus_gallery_close(reader);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_key_is_private_and_no_other_opens_the_gallery),
        cmocka_unit_test(stations_are_added_follow_a_new_key_and_are_shut_out),
        cmocka_unit_test(a_gallery_copies_whole_between_stores),
        cmocka_unit_test(kept_crops_carry_everyone_to_a_new_encoder),
        cmocka_unit_test(a_gallery_of_format_1_still_opens),
        cmocka_unit_test(the_file_shows_nothing_and_keeps_nothing_of_the_deleted),
    };
    return cmocka_run_group_tests(tests, set_up_galleries, tear_down_galleries);
}
