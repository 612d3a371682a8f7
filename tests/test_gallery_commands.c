/* The gallery's commands, from outside. */
#include "gallery_support.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "limbus/record.h"

static void expect(const char *command, int status, const char *printed) {
    const int actual = run_shell(command);
    if (actual != status || !strstr(shell_output, printed))
        fail_msg("'%s' exited with %d, not %d with '%s':\n%s", command, actual, status, printed, shell_output);
}

static void use_new_gallery(void) {
    assert_int_equal(setenv("LIMBUS_GALLERY", new_location(), 1), 0);
}

/* Captures a and b of the eyes 1 to 4, and a record of 1 and 2. */
static int set_up(void **state) {
    if (set_up_galleries(state))
        return -1;
    limbus_record_image pair[2] = {{.side = LIMBUS_LEFT}, {.side = LIMBUS_RIGHT}};
    for (int i = 0; i < 8; i++) {
        char path[32];
        snprintf(path, sizeof path, "%d%c.png", 1 + i % 4, 'a' + i / 4);
        limbus_image image = captured_eye((eye_scene){.identity = 1 + i % 4}, 60, i / 4);
        assert_ok(image_write_png(&image, path));
        if (i < 2)
            pair[i].image = image;
        else
            limbus_image_free(&image);
    }
    uint8_t *record;
    size_t size;
    assert_ok(limbus_record_encode(pair, 2, LIMBUS_RECORD_PNG, &record, &size));
    assert_ok(file_write("both.iso", record, size));
    limbus_record_free(record);
    memset(pair[0].image.pixels, 0, (size_t)pair[0].image.stride * pair[0].image.height);
    assert_ok(image_write_png(&pair[0].image, "blank.png"));
    for (int i = 0; i < 2; i++)
        limbus_image_free(&pair[i].image);
    return 0;
}

TEST(a_day_at_the_desk) {
    use_new_gallery();
    expect("limbus identify 1a.png", 2, "first enrolment");
    expect("limbus enroll --name Ada blank.png 1a.png", 0, "back up that key");
    assert_contains(shell_output, "blank.png: not enrolled: no iris found");
    assert_contains(shell_output, "Ada: enrolled, 1 eye, 1 sample");
    expect("limbus enroll --name Ada 2a.png", 0, "second eye added");
    expect("limbus enroll --name Ada 3a.png", 1, "another name");
    expect("limbus enroll --name Bo blank.png", 3, "\"Bo\" is not enrolled");
    expect("limbus enroll --name Ada --least-radius 90 1a.png", 3, "come closer");
    expect("limbus enroll --name Ada --least-radius 90 --allow-poor 1a.png", 0, "enrolled already");
    expect("limbus enroll --name Bo missing.png", 2, "missing.png");
    expect("limbus enroll --json --name Bo 3a.png 2b.png", 1, "\"duplicate_of\": \"Ada\"");
    expect("limbus identify --json 1b.png", 0,
           "{\"image\": \"1b.png\", \"decision\": \"match\", \"candidates\": [{\"name\": \"Ada\"");
    expect("limbus identify 3b.png", 1, "3b.png: no_match");
    expect("limbus identify --json blank.png 2b.png", 3, "\"code\": \"no_iris\"");
    assert_contains(shell_output, "Ada");
    expect("limbus verify --name Ada 2b.png", 0, "match: Ada");
    expect("limbus verify --name Ada 3b.png", 1, "no_match");
    expect("limbus verify --name Bo 3b.png", 2, "no one is enrolled as 'Bo'");
    expect("limbus enroll --allow-duplicate --name '=1+1, \"x\"' 1b.png", 0, "enrolled");
    expect("limbus dedupe", 0, "\nAda,\"'=1+1, \"\"x\"\"\",0.");
    expect("limbus gallery show Ada --json", 0, "\"eyes\": 2");
    expect("limbus gallery rotate-key && limbus gallery check", 0, "ok: 2 people, 3 samples");
    expect("limbus gallery delete Nobody Ada", 2, "Ada: deleted");
    expect("limbus gallery list | grep -c Ada", 1, "0");
    expect("limbus gallery log --id 1", 0, ",duplicate,1,1\n");
    assert_null(strstr(shell_output, "Ada"));
}

TEST(a_record_enrols_and_probes_both_eyes) {
    use_new_gallery();
    expect("limbus enroll --name Ada both.iso && limbus gallery show Ada", 0, "2 eyes");
    assert_true(strstr(shell_output, "left") && strstr(shell_output, "right"));
    expect("limbus gallery delete Ada && limbus enroll --name Bo 2b.png && limbus identify both.iso", 0, "match: Bo");
}

TEST(folders_and_manifests_enrol_in_bulk_and_resume) {
    use_new_gallery();
    expect("mkdir -p all/Ada/L all/Ada/R all/Bo/2024 all/Cy all/Di && cp 1?.png all/Ada/L && cp 2a.png all/Ada/R &&"
           "cp 3a.png blank.png all/Bo/2024 && cp 3b.png all/Cy && cp blank.png all/Di && cp 4a.png all &&"
           "limbus enroll all",
           2, "2 enrolled, 0 enrolled already, 3 failed; 1 other");
    assert_contains(shell_output, "\"Cy\" is not enrolled: this eye is already enrolled as 'Bo'");
    assert_contains(shell_output, "all/4a.png is not enrolled: it has no name");
    expect("rm -r all/4a.png all/Cy all/Di && limbus enroll all", 0, "0 enrolled, 2 enrolled already");
    write_text("people.csv",
               "\xef\xbb\xbfVisitors;;\r\n\r\nImage;Name;Eye\r\nlost.png;Ada;\r\n4a.png;'@Ed;L\r\n4b.png;'@Ed;\r\n");
    expect("limbus enroll --resume people.csv", 0, "@Ed: enrolled, 1 eye, 2 samples");
    expect("limbus enroll 1a.png", 2, "--name");

    const char *const EXPORTS[] = {"limbus gallery export out", "limbus gallery export --format iso out",
                                   "limbus gallery export --format template out"};
    for (int i = 0; i < COUNT(EXPORTS); i++) {
        expect(EXPORTS[i], 0, "exported 3 people");
        struct stat about;
        assert_true(stat("out", &about) == 0 && (about.st_mode & 077) == 0);
        expect(EXPORTS[i], 2, "exists");
        use_new_gallery();
        expect("limbus gallery import out --threads 1 && rm -r out && limbus gallery check", 0, "3 people, 6 samples");
        expect("limbus identify 4a.png", 0, "match: @Ed");
    }
}

TEST(it_works_without_a_home_and_keeps_a_password_to_itself) {
    expect("unset HOME; limbus enroll --gallery g --name Ada 1a.png && limbus identify --gallery g 1b.png", 0, "g.key");
    expect("limbus gallery backup --gallery g b && limbus identify --gallery b --key g.key 1b.png", 0, "match: Ada");
    expect("limbus enroll --gallery :memory: --name Ada 1a.png && test -s :memory:", 0, "enrolled");
    if (!on_postgres())
        return;
    expect("limbus gallery list --gallery 'postgresql://u:swordfish@[::1/x'", 2, "malformed");
    assert_null(strstr(shell_output, "swordfish"));
    expect("limbus gallery list --gallery \"$LIMBUS_TEST_POSTGRES?password=swordfish\"", 2, "authentication failed");
    assert_null(strstr(shell_output, "swordfish"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_day_at_the_desk),
        cmocka_unit_test(a_record_enrols_and_probes_both_eyes),
        cmocka_unit_test(folders_and_manifests_enrol_in_bulk_and_resume),
        cmocka_unit_test(it_works_without_a_home_and_keeps_a_password_to_itself),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down_galleries);
}
