/* `identify` and `dedupe` under mpirun, with real ranks on loopback; and resuming them after a kill. */
#include "gallery_support.h"

#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "iris/engine.h"
#include "synth/codes.h"

/* mpirun ends the ranks at once, on loopback alone. Open MPI itself leaks. */
#define MPIRUN                                                                                                         \
    "env ASAN_OPTIONS=detect_leaks=0 mpirun --allow-run-as-root --oversubscribe --bind-to none --quiet "               \
    "--mca odls_base_sigkill_timeout 0 --mca mpi_yield_when_idle 1 --mca pml ob1 --mca btl self,tcp "                  \
    "--mca btl_tcp_if_include lo --mca oob_tcp_if_include lo"

/* Sends a signal to a command once its checkpoint has grown from the empty one's 72 bytes. */
#define KILLED(command, signal)                                                                                        \
    command " --isa vector --checkpoint saved >/dev/null & "                                                           \
            "while kill -0 $! && ! [ \"$(stat -c %s saved 2>/dev/null)\" -gt 72 ] 2>/dev/null; do sleep 0.01; done; "  \
            "kill -" signal " $!; wait; test -s saved"

/* A run must last long enough to be killed. */
#ifdef __SANITIZE_ADDRESS__
enum { PEOPLE = 500 };
#else
enum { PEOPLE = 5000 };
#endif
enum { TWINS = 40, PROBES = 400 };

static void expect(int status, const char *command) {
    const int outcome = system(command);
    if (!WIFEXITED(outcome) || WEXITSTATUS(outcome) != status)
        fail_msg("'%s' exited with %d, not %d", command, WEXITSTATUS(outcome), status);
}

static void require_mpi(void) {
    if (!HAS_MPI)
        skip();
}

/* The gallery, probes of which one in four is a stranger, and one process's results. */
static int set_up(void **state) {
    if (enter_scratch_folder(state) || open_library(state) || setenv("LIMBUS_KEY_FILE", "key", 1) ||
        setenv("LIMBUS_GALLERY", "people.db", 1) || setenv("XDG_CACHE_HOME", "cache", 1) ||
        setenv("limbus", LIMBUS_PROGRAM, 1) || setenv("mpirun", MPIRUN, 1))
        return -1;
    char text[PATH_MAX];
    snprintf(text, sizeof text, "'%s' fill people.db %d %d && mkdir probes", GALLERY_BENCH, PEOPLE, TWINS);
    expect(0, text);
    for (int i = 0; i < PROBES; i++) {
        limbus_template probe;
        make_up_template(engine, i % 4 == 3 ? 1000000 + i : 1 + i, 2, &probe);
        snprintf(text, sizeof text, "probes/%03d.template", i);
        assert_ok(file_write(text, &probe, sizeof probe));
    }
    write_text("probes/200.template", "no template");
    expect(0, "\"$limbus\" dedupe >pairs");
    expect(2, "\"$limbus\" identify --json probes/* probes/* probes/* >answers");
    return 0;
}

static int tear_down(void **state) {
    return close_library(state) || leave_scratch_folder(state);
}

TEST(one_process_finds_every_twin_and_every_probe) {
    expect(0, "[ $(grep -c '^person \\([0-9]*\\),twin \\1,' pairs) = 40 ] && [ $(wc -l <pairs) = 41 ]");
    expect(0, "[ $(grep -c '\"match\"' answers) = 897 ] && [ $(grep -c no_match answers) = 300 ]");
    expect(0, "grep -q 'person 1\".*twin 1\"\\|twin 1\".*person 1\"' answers");
    expect(0, "[ -z \"$(ls cache/limbus 2>/dev/null)\" ]");
}

TEST(ranks_give_the_results_of_one_process) {
    require_mpi();
    expect(0, "$mpirun -n 3 \"$limbus\" dedupe >out && cmp out pairs");
    expect(2, "$mpirun -n 3 \"$limbus\" identify --json probes/* probes/* probes/* >out");
    expect(0, "cmp out answers");
    expect(0, "$mpirun -n 2 \"$limbus\" identify probes/001.template >out && [ $(grep -c 'person 2 ' out) = 1 ]");
}

TEST(a_failure_on_one_rank_ends_all_with_its_cause) {
    require_mpi();
    expect(2, "$mpirun -n 1 \"$limbus\" dedupe : -n 1 \"$limbus\" dedupe --gallery missing.db >out 2>errors");
    expect(0, "[ $(grep -c 'rank 1: .*missing.db' errors) = 1 ] && ! [ -s out ]");
}

TEST(a_killed_cluster_resumes) {
    require_mpi();
    expect(0, KILLED("$mpirun -n 2 \"$limbus\" dedupe", "TERM"));
    expect(0, "$mpirun -n 3 \"$limbus\" dedupe --checkpoint saved >out 2>errors && cmp out pairs");
    expect(0, "grep -q resuming errors && ! [ -e saved ]");
}

TEST(a_killed_identification_resumes_unless_the_job_has_changed) {
    expect(0, KILLED("\"$limbus\" identify --json probes/* probes/* probes/*", "KILL"));
    expect(1, "cp saved other && grep -q person saved");
    expect(2, "\"$limbus\" identify --json --checkpoint saved probes/* probes/* probes/* >out 2>errors");
    expect(0, "cmp out answers && grep -q resuming errors && ! [ -e saved ]");
    expect(0, "\"$limbus\" identify --json --checkpoint other probes/001.template >out 2>errors");
    expect(0, "[ $(wc -l <out) = 1 ] && grep -q afresh errors");
    expect(2, "\"$limbus\" dedupe --checkpoint answers 2>errors");
    expect(0, "grep -q 'not a checkpoint' errors && [ $(wc -l <answers) = 1200 ]");
}

TEST(a_checkpoint_does_not_outlive_a_change_of_the_gallery) {
    expect(0, KILLED("\"$limbus\" dedupe", "KILL"));
    expect(0, "\"$limbus\" gallery delete 'twin 1' >/dev/null 2>&1");
    expect(0, "\"$limbus\" dedupe --checkpoint saved >out 2>errors && grep -q afresh errors");
    expect(0, "grep -v 'twin 1,' pairs | cmp - out");
}

static void count_pair(void *count, const limbus_candidate *a, const limbus_candidate *b) {
    assert_string_equal(a->name, "both");
    assert_string_equal(b->name, "both again");
    ++*(int *)count;
}

/* A capture that is just too unlike the first to match it alone. */
static limbus_template faint_eye(uint64_t eye) {
    const limbus_template first = noisy_eye(eye, 0, 0);
    for (int capture = 1;; capture++) {
        const limbus_template again = noisy_eye(eye, capture, 0.494f);
        assert_true(capture < 1000);
        limbus_comparison c;
        assert_ok(limbus_compare(engine, &first, &again, &c));
        if (c.decision != LIMBUS_MATCH && c.distance < engine->threshold + 0.003f)
            return again;
    }
}

TEST(two_eyes_together_show_a_duplicate_that_neither_does_alone) {
    const limbus_sample people[] = {
        {2, {noisy_eye(1, 0, 0), noisy_eye(2, 0, 0)}}, {1, {faint_eye(1)}}, {2, {faint_eye(2), faint_eye(1)}}};
    const char *const names[] = {"both", "one again", "both again"};
    for (int other = 1; other <= 2; other++) {
        limbus_gallery *g;
        assert_ok(limbus_gallery_open(engine, NULL, NULL, &g));
        for (int i = 0; i <= other; i += other) {
            limbus_enrolment *offer;
            assert_ok(limbus_enrolment_open(&offer));
            assert_ok(limbus_enrolment_add_sample(offer, &people[i]));
            assert_ok(limbus_gallery_enroll(g, names[i], offer, LIMBUS_ALLOW_DUPLICATE, &(limbus_enrolled){0}));
            limbus_enrolment_close(offer);
        }
        int pairs = 0;
        assert_ok(limbus_gallery_dedupe(g, count_pair, &pairs));
        assert_int_equal(pairs, other - 1);
        limbus_gallery_close(g);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_process_finds_every_twin_and_every_probe),
        cmocka_unit_test(two_eyes_together_show_a_duplicate_that_neither_does_alone),
        cmocka_unit_test(ranks_give_the_results_of_one_process),
        cmocka_unit_test(a_failure_on_one_rank_ends_all_with_its_cause),
        cmocka_unit_test(a_killed_cluster_resumes),
        cmocka_unit_test(a_killed_identification_resumes_unless_the_job_has_changed),
        cmocka_unit_test(a_checkpoint_does_not_outlive_a_change_of_the_gallery),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
