/* Kills, races, a full disk, damage, and a database that goes away. */
#include "gallery_support.h"

#include <omp.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"

enum { MAX_NUMBER = 100000 };

/* Shared with child processes. */
static struct {
    atomic_int next, stop;
    atomic_char acknowledged[MAX_NUMBER];
} * ledger;

static void clear_ledger(void) {
    if (!ledger)
        ledger = mmap(NULL, sizeof *ledger, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_true(ledger != MAP_FAILED);
    memset(ledger, 0, sizeof *ledger);
}

static limbus_status enroll_next(limbus_gallery *g) {
    const int number = ++ledger->next;
    const limbus_status status = number < MAX_NUMBER ? enroll_numbered(g, number) : LIMBUS_TOO_LARGE;
    if (!status)
        ledger->acknowledged[number] = 1;
    return status;
}

/* Returns how many were acknowledged. */
static int assert_nothing_lost(limbus_gallery *g) {
    assert_ok(limbus_gallery_check(g));
    int count = 0;
    for (int number = 1; number <= ledger->next; number++)
        if (ledger->acknowledged[number]) {
            char name[16];
            limbus_identification result;
            snprintf(name, sizeof name, "p%d", number);
            const limbus_sample probe = one_eye(number, 1);
            assert_ok(limbus_gallery_verify(g, name, &probe, &result));
            assert_int_equal(result.decision, LIMBUS_MATCH);
            count++;
        }
    return count;
}

/* The parent must have no gallery open. The child exits with what `work` returns. */
static pid_t start_child(const char *location, limbus_status (*work)(limbus_gallery *)) {
    const pid_t child = fork();
    assert_true(child >= 0);
    if (child)
        return child;
    limbus_gallery *g;
    const limbus_status status = open_with_key(location, NULL, &g);
    _exit((int)(status ? status : work(g)));
}

static int exit_status_of(pid_t child) {
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

static limbus_status enroll_until_failure(limbus_gallery *g) {
    limbus_status status;
    while (!(status = enroll_next(g)))
        ;
    return status;
}

TEST(kills_in_mid_enrolment_lose_nothing) {
    const char *location = new_location(), *asked = getenv("LIMBUS_TEST_KILLS");
    const int kills = asked ? (int)strtol(asked, NULL, 10) : 40;
    clear_ledger();
    rng random = {1};
    for (int i = 0; i < kills; i++) {
        const int before = ledger->next;
        const pid_t child = start_child(location, enroll_until_failure);
        /* The first few die while they make the gallery; the rest once they are enrolling. */
        for (int waited = 0; i >= 8 && ledger->next < before + 2 && waited < 200000; waited++)
            pause_for(1e-4);
        pause_for(log_uniform(&random, 2e-5f, 0.02f)); /* in the search, the writing or the wait for the disk */
        kill(child, SIGKILL);
        assert_int_equal(exit_status_of(child), -SIGKILL);
    }
    limbus_gallery *g = open_gallery(location);
    const int acknowledged = assert_nothing_lost(g);
    print_message("%d kills: %d enrolments acknowledged, %d stored\n", kills, acknowledged,
                  (int)limbus_gallery_describe(g).people);
    assert_true(acknowledged >= kills - 8);
    limbus_gallery_close(g);
}

enum { RACERS = 4, RACES = 25 };

static limbus_status race(limbus_gallery *g) {
    for (int eye = 1; eye <= RACES; eye++) {
        char name[32];
        snprintf(name, sizeof name, "%d by %d", eye, (int)getpid());
        for (ledger->next++; ledger->next < eye * RACERS && !ledger->stop;)
            pause_for(1e-4);
        const limbus_status status = enroll_eyes(g, name, EYES((uint64_t)eye), getpid(), 0, NULL);
        ledger->acknowledged[eye] += !status;
        if (status && status != LIMBUS_DUPLICATE) {
            ledger->stop = true;
            return status;
        }
    }
    return LIMBUS_OK;
}

TEST(stations_that_enrol_one_eye_at_once_end_with_one_person) {
    const char *location = new_location();
    clear_ledger();
    pid_t children[RACERS];
    for (int i = 0; i < RACERS; i++) /* they race to make the gallery, too */
        children[i] = start_child(location, race);
    for (int i = 0; i < RACERS; i++)
        assert_int_equal(exit_status_of(children[i]), 0);
    for (int eye = 1; eye <= RACES; eye++)
        assert_int_equal(ledger->acknowledged[eye], 1);
    limbus_gallery *g = open_gallery(location);
    assert_int_equal(limbus_gallery_describe(g).people, RACES);
    assert_ok(limbus_gallery_check(g));
    limbus_gallery_close(g);
}

static limbus_status fill_the_disk(limbus_gallery *g) {
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 20, RLIM_INFINITY});
    const limbus_status status = enroll_until_failure(g);
    const bool unchanged = strcmp(who_is(g, 1), "p1") == 0 && !who_is(g, ledger->next)[0];
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY});
    return status == LIMBUS_FILE_ERROR && unchanged ? enroll_next(g) : LIMBUS_BAD_GALLERY;
}

TEST(a_full_disk_refuses_the_enrolment_and_loses_nothing) {
    if (on_postgres())
        skip();
    clear_ledger();
    assert_int_equal(exit_status_of(start_child("full.db", fill_the_disk)), 0);
    limbus_gallery *g = open_gallery("full.db");
    assert_int_equal(assert_nothing_lost(g), ledger->next - 1);
    limbus_gallery_close(g);
}

static const char *gallery_of_three(void) {
    const char *location = new_location();
    limbus_gallery *g = open_gallery(location);
    for (int i = 1; i <= 3; i++)
        assert_ok(enroll_numbered(g, i));
    limbus_gallery_close(g);
    return location;
}

TEST(a_tampered_record_is_named_and_can_be_deleted) {
    const char *location = gallery_of_three();
    run_sql(location, "UPDATE limbus_people SET record = (SELECT record FROM limbus_people WHERE id = 1) WHERE id = 2");
    run_sql(location, "DELETE FROM limbus_crops WHERE id = 3 * 32");
    limbus_gallery *g = open_gallery(location);
    assert_string_equal(who_is(g, 1), "bad_gallery");
    assert_status(limbus_gallery_check(g), LIMBUS_BAD_GALLERY);
    assert_contains(limbus_last_error(), "ids: 2 3");
    assert_ok(limbus_gallery_delete(g, 2));
    assert_ok(limbus_gallery_delete(g, 3));
    assert_ok(limbus_gallery_check(g));
    assert_string_equal(who_is(g, 1), "p1");
    run_sql(location, "DELETE FROM limbus_people");
    assert_status(limbus_gallery_check(g), LIMBUS_BAD_GALLERY);
    limbus_gallery_close(g);

    run_sql(location, "UPDATE limbus_gallery SET format = 2");
    assert_status(open_with_key(location, NULL, &g), LIMBUS_BAD_GALLERY);
    assert_contains(limbus_last_error(), "update Limbus");
}

static uint64_t hash_of_file(const char *path) {
    byte_buffer file;
    assert_ok(file_read(path, 1 << 30, &file));
    const uint64_t hash = hash_bytes(file.data, file.size);
    free(file.data);
    return hash;
}

static void assert_refused_unchanged(const char *path, const char *key_file, limbus_status expected) {
    const uint64_t before = hash_of_file(path);
    limbus_gallery *g;
    assert_status(open_with_key(path, key_file, &g), expected);
    assert_true(hash_of_file(path) == before);
}

TEST(other_files_are_refused_and_left_as_they_are) {
    if (on_postgres())
        skip();
    write_text("letter.txt", "Dear Sir, this is no gallery at all.");
    assert_refused_unchanged("letter.txt", NULL, LIMBUS_BAD_GALLERY);
    run_sql("shop.db", "CREATE TABLE orders (id)");
    assert_refused_unchanged("shop.db", NULL, LIMBUS_BAD_GALLERY);
    const char *location = gallery_of_three();
    assert_refused_unchanged(location, "letter.txt", LIMBUS_WRONG_KEY);

    limbus_gallery *g = open_gallery(location);
    assert_int_equal(rename(location, "moved.db"), 0);
    assert_status(enroll_numbered(g, 4), LIMBUS_FILE_ERROR);
    limbus_gallery_close(g);
    assert_int_equal(truncate("moved.db", 100000), 0);
    assert_refused_unchanged("moved.db", NULL, LIMBUS_BAD_GALLERY);
}

/* Whatever is hit, the answer is right or an error. */
TEST(flipped_bytes_never_give_a_wrong_answer) {
    if (on_postgres())
        skip();
    byte_buffer file;
    assert_ok(file_read(gallery_of_three(), 1 << 30, &file));
    rng random = {2};
    int noticed = 0;
    for (int round = 0; round < 300; round++) {
        size_t at;
        do
            at = (size_t)random_below(&random, (int)file.size);
        while (!file.data[at] || (round % 2 && (at + 200) % 16384 > 216)); /* half hit the ends of pages */
        const uint8_t flip = (uint8_t)(1 << random_below(&random, 8));
        file.data[at] ^= flip;
        assert_ok(file_write("flipped.db", file.data, file.size));
        file.data[at] ^= flip;
        limbus_gallery *g;
        const bool loaded = !limbus_gallery_open(engine, "flipped.db", NULL, &g) && !limbus_gallery_load(g);
        if (loaded)
            assert_string_equal(who_is(g, 2), "p2");
        noticed += !loaded || limbus_gallery_check(g);
        limbus_gallery_close(g);
    }
    assert_true(noticed > 200);
    free(file.data);
}

static void control_server(const char *action) {
    char command[1024];
    snprintf(command, sizeof command, "%s %s", getenv("LIMBUS_TEST_PG_CTL"), action);
    assert_int_equal(system(command), 0);
}

static void *keep_enrolling(void *gallery) {
    while (!ledger->stop)
        pause_for(enroll_next(gallery) ? 0.02 : 0.001);
    return NULL;
}

TEST(a_database_that_crashes_under_load_loses_nothing) {
    if (!on_postgres())
        skip();
    const char *location = new_location();
    clear_ledger();
    limbus_gallery *writers[] = {open_gallery(location), open_gallery(location)}, *door = open_gallery(location);
    assert_ok(enroll_next(door));
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, keep_enrolling, writers[i]), 0);
    const char *const STOPS[] = {"stop -m immediate", "stop -m fast"};
    for (int i = 0; i <= COUNT(STOPS); i++) {
        const int64_t before = limbus_gallery_describe(door).people;
        assert_soon(limbus_gallery_describe(door).people > before + 20 && !limbus_gallery_describe(door).stale);
        if (i == COUNT(STOPS))
            break;
        control_server(STOPS[i]);
        assert_soon(limbus_gallery_describe(door).stale);
        const limbus_sample probe = one_eye(1, 1);
        limbus_identification result;
        assert_ok(limbus_gallery_identify(door, &probe, 1, &result));
        assert_true(result.decision == LIMBUS_MATCH && result.stale);
        assert_status(enroll_next(door), LIMBUS_UNAVAILABLE);
        control_server("start");
    }
    ledger->stop = true;
    for (int i = 0; i < 2; i++) {
        pthread_join(threads[i], NULL);
        limbus_gallery_close(writers[i]);
    }
    print_message("%d enrolments acknowledged\n", assert_nothing_lost(door));
    assert_soon(run_sql(location, "SELECT count(*) FROM limbus_events WHERE kind = 3") == 2); /* the two matches */
    limbus_gallery_close(door);
}

int main(void) {
    omp_set_num_threads(1); /* OpenMP's threads do not survive fork */
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kills_in_mid_enrolment_lose_nothing),
        cmocka_unit_test(stations_that_enrol_one_eye_at_once_end_with_one_person),
        cmocka_unit_test(a_full_disk_refuses_the_enrolment_and_loses_nothing),
        cmocka_unit_test(a_tampered_record_is_named_and_can_be_deleted),
        cmocka_unit_test(other_files_are_refused_and_left_as_they_are),
        cmocka_unit_test(flipped_bytes_never_give_a_wrong_answer),
        cmocka_unit_test(a_database_that_crashes_under_load_loses_nothing),
    };
    return cmocka_run_group_tests(tests, set_up_galleries, tear_down_galleries);
}
