/* Error rates, intervals, and the readers of manifests and public sets' folders. */
#include "support.h"

#include "lab/eval/summary.h"

static int level_near(rng *random, float distance, float spread) {
    return chance(random, 0.02f) ? NO_DISTANCE
                                 : distance_in_steps(0.001f * roundf(1000 * (distance + spread * bell(random))));
}

static double share_from(const int *levels, int count, int least) {
    int from = 0;
    for (int i = 0; i < count; i++)
        from += levels[i] >= least;
    return (double)from / count;
}

TEST(rates_are_those_of_their_definitions) {
    enum { MATED = 200, OTHERS = 3000 };
    for (int seed = 0; seed < 8; seed++) {
        rng random = random_stream(seed, 0);
        int levels[2][OTHERS];
        score_set sets[2] = {score_set_new(true), score_set_new(false)};
        for (int kind = 0; kind < 2; kind++)
            for (int i = 0; i < (kind ? OTHERS : MATED); i++) { /* coarse, so that many tie */
                levels[kind][i] =
                    kind ? level_near(&random, 0.45f, 0.012f) : level_near(&random, 0.3f + 0.01f * (float)seed, 0.035f);
                score_set_add(&sets[kind], (scored_pair){levels[kind][i], 0, 0});
            }
        double figures[FIGURE_COUNT] = {[FNMR_AT_1E_5] = -1}, equal_error = 1, at_one_percent = 1;
        error_rates(sets[0].counts, sets[1].counts, figures);
        for (int i = 0; i < MATED; i++) {
            const double fnmr = share_from(levels[0], MATED, levels[0][i] + 1);
            const double fmr = 1 - share_from(levels[1], OTHERS, levels[0][i] + 1);
            equal_error = fmin(equal_error, fmax(fnmr, fmr));
            at_one_percent = fmr < 0.01 + 1e-9 ? fmin(at_one_percent, fnmr) : at_one_percent;
        }
        assert_near(figures[EER], 100 * equal_error, 1e-9);
        assert_near(figures[FNMR_AT_1E_2], 100 * at_one_percent, 1e-9);
        assert_near(figures[FNMR_AT_1E_5], -1, 0); /* too few pairs to tell */
        assert_near(figures[D_PRIME], (0.15 - 0.01 * seed) / hypot(0.035, 0.012) * sqrt(2), 0.6);
        score_set_free(&sets[0]);
        score_set_free(&sets[1]);
    }
}

TEST(of_millions_of_pairs_all_are_counted_and_the_worst_kept) {
    static double counts[LEVELS];
    for (int mated = 0; mated < 2; mated++) {
        score_set s = score_set_new(mated);
        rng random = random_stream(1, mated);
        for (int i = 0; i < 2000000; i++)
            score_set_add(
                &s, (scored_pair){i == 1234 ? mated * NO_DISTANCE : 100 + random_below(&random, 40000), i == 1234, 0});
        score_set_sort(&s);
        assert_in_range(s.kept_count, 100000, 300000);
        assert_int_equal(s.kept[0].a, 1);
        score_set_resample(&s, (float[]){0, 0}, counts); /* leaves just those that were not kept */
        double left = 0;
        for (int level = 0; level < LEVELS; level++) {
            assert_true(counts[level] == 0 || counts[level] == s.counts[level]);
            left += counts[level];
        }
        assert_near(left, s.total - s.kept_count, 0);
        score_set_free(&s);
    }
}

/* Each person's images all succeed or all fail, so the interval must be as wide as that of 40 trials, not of 400. */
TEST(intervals_resample_people_not_images) {
    enum { PEOPLE = 40, EACH = 10 };
    collection data = collection_new("made up");
    outcome *outcomes = calloc(PEOPLE * EACH, sizeof *outcomes);
    for (int i = 0; i < PEOPLE * EACH; i++) {
        char subject[16];
        snprintf(subject, sizeof subject, "%d", i / EACH);
        assert_ok(collection_add(&data, "image", 5, subject, "", ""));
        outcomes[i].values[LOCATED] = 100 * (i / EACH % 2);
    }
    trial t = {.data = &data, .outcomes = outcomes};
    group_list list = tally_groups(&t, true, (score_log){0});
    json_t *summary = summarise_group(&t, list.groups, 2000);
    double value = 0, low = 0, high = 0;
    json_unpack(summary, "{s:{s:F}, s:{s:[F, F]}}", "figures", "located_pct", &value, "intervals", "located_pct", &low,
                &high);
    assert_near(value, 50, 0);
    assert_near((high - low) / 2, 1.96 * 50 / sqrt(PEOPLE), 2);
    json_decref(summary);
    group_list_free(&list);
    trial_free(&t);
    collection_free(&data);
}

TEST(the_public_sets_folders_say_who_and_which_eye) {
    static const struct {
        const char *folder, *files; /* two of one eye, the person's other eye, and somebody else */
    } SETS[] = {
        {"casia", "001/L/S1001L01.jpg 001/L/S1001L02.jpg 001/R/S1001R01.jpg 002/L/S1002L01.jpg"},
        {"twins", "00/1L/S3001L01.jpg 00/1L/S3001L02.jpg 00/1R/S3001R01.jpg 00/2L/S3002L01.jpg"},
        {"iitd", "db/001/01_L.bmp db/001/02_L.bmp db/001/06_R.bmp db/002/01_L.bmp Normalized_Images/001_1.bmp"},
        {"mmu1", "1/left/aeval1.bmp 1/left/aeval2.bmp 1/left/Thumbs.db 1/right/aevar1.bmp 10/left/chual1.bmp"},
        {"mmu2", "010101.bmp 010102.bmp 010201.bmp 1000101.bmp"},
    };
    for (int i = 0; i < COUNT(SETS); i++) {
        char shell[512];
        snprintf(shell, sizeof shell, "for f in %s; do install -D /dev/null %s/$f; done", SETS[i].files,
                 SETS[i].folder);
        assert_int_equal(system(shell), 0);
        collection data;
        assert_ok(collection_from_folder(SETS[i].folder, NULL, &data));
        const item *it = data.items;
        assert_int_equal(data.count, 4);
        assert_true(it[0].eye == it[1].eye && it[1].eye != it[2].eye && it[1].person == it[2].person);
        assert_int_not_equal(it[3].person, it[0].person);
        collection_free(&data);
    }
    collection data;
    assert_int_equal(system("install -D /dev/null truth/db/001/02_L.png"), 0);
    assert_ok(collection_from_folder("iitd/", "truth", &data));
    assert_null(data.items[0].mask);
    assert_string_equal(data.items[1].mask, "truth/db/001/02_L.png");
    assert_int_equal(data.skipped, 1);
    collection_free(&data);

    assert_int_equal(system("for f in images/a.jpg images/b.jpg images/c.jpg images/c_mask.png Masks/a.png; do "
                            "install -D /dev/null loose/$f; done"),
                     0);
    assert_ok(collection_from_folder("loose", NULL, &data));
    assert_true(data.count == 3 && !data.has_identities && !data.items[1].mask);
    assert_string_equal(data.items[0].mask, "loose/Masks/a.png");
    assert_string_equal(data.items[2].mask, "loose/images/c_mask.png");
    collection_free(&data);
}

TEST(a_manifest_reads_as_a_spreadsheet_saves_it) {
    write_text("saved.csv",
               "\xef\xbb\xbf"
               "Eyes of 2026;;;;\r\n\r\nImage;Subject;EYE;Stage;Sensor;Pupil x;pupil_y;pupil_r;iris_x;iris_y;iris_r\r\n"
               "a\\1.png;007;Left;Pre-op;Vista;1,5;2;3;4;5;6\r\n;;;;\r\n"
               "\"b;2.png\";7;OS;AFTER;vista\r\n");
    collection data;
    assert_ok(collection_from_manifest("saved.csv", NULL, &data));
    const item *it = data.items;
    assert_int_equal(data.count, 2);
    assert_string_equal(it[0].path, "a/1.png");
    assert_near(it[0].pupil.x, 1.5, 0);
    assert_true(it[0].eye == it[1].eye && it[0].sensor == it[1].sensor);
    assert_true(it[0].stage == STAGE_BEFORE && it[1].stage == STAGE_AFTER && it[1].iris.r == 0);
    collection_free(&data);
}

TEST(a_fault_in_a_manifest_is_named_by_row_and_column) {
    static const char *const FAULTS[][2] = {
        {"image,subject,eye\na,1,left\n\nb,1,lft\n", "row 4, column 'eye'"},
        {"image,subject,eye\na,1,left\nb,,left\n", "row 3, column 'subject'"},
        {"image,stage\na,during\n", "row 2, column 'stage'"},
        {"image,pupil_x,iris_r\na,n/a,50\n", "row 2, column 'pupil_x'"},
        {"image,subject\na,Smith, Ann\n", "row 2, column 3"},
        {"image,notes\na,\"3 mm\nb,\nc,\n", "row 2, column 2"},
        {"image,split\na,train\n", "--split all"},
    };
    for (int i = 0; i < COUNT(FAULTS); i++) {
        write_text("faulty.csv", FAULTS[i][0]);
        collection data;
        assert_int_equal(collection_from_manifest("faulty.csv", NULL, &data), LIMBUS_BAD_ARGUMENT);
        assert_contains(limbus_last_error(), FAULTS[i][1]);
        collection_free(&data);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rates_are_those_of_their_definitions),
        cmocka_unit_test(of_millions_of_pairs_all_are_counted_and_the_worst_kept),
        cmocka_unit_test(intervals_resample_people_not_images),
        cmocka_unit_test(the_public_sets_folders_say_who_and_which_eye),
        cmocka_unit_test(a_manifest_reads_as_a_spreadsheet_saves_it),
        cmocka_unit_test(a_fault_in_a_manifest_is_named_by_row_and_column),
    };
    return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
