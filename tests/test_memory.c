/* Each allocation fails in turn. A job must then end with LIMBUS_NO_MEMORY, or succeed without it. Under the address
 * sanitizer, this also finds what the way out leaks. */
#include "support.h"

#include <errno.h>

#include "base/status.h"
#include "image/files.h"
#include "limbus/gallery.h"
#include "limbus/record.h"
#include "manifest/manifest.h"
#include "nn/onnx.h"
#include "nn/plan.h"

enum { MOST_REPEATS = 20 };

static _Thread_local int until_failure; /* the allocation that brings it to 0 fails */

/* Thousands in a row from one place, as in parsing a model, all lead out the same way: the first stand for the rest. */
static bool is_repeat(const void *caller) {
    static _Thread_local const void *last_caller;
    static _Thread_local int repeats;
    repeats = caller == last_caller ? repeats + 1 : 0;
    last_caller = caller;
    return repeats >= MOST_REPEATS;
}

static bool fails_now(const void *caller) {
    if (until_failure == 0 || is_repeat(caller) || --until_failure > 0)
        return false;
    errno = ENOMEM;
    return true;
}

/* The linker sends our own allocations through these. */
// NOLINTBEGIN(bugprone-reserved-identifier)
#define FAILING(name, parameters, arguments)                                                                           \
    void *__real_##name parameters;                                                                                    \
    void *__wrap_##name parameters {                                                                                   \
        return fails_now(__builtin_return_address(0)) ? NULL : __real_##name arguments;                                \
    }
FAILING(malloc, (size_t size), (size))
FAILING(calloc, (size_t count, size_t size), (count, size))
FAILING(realloc, (void *old, size_t size), (old, size))
FAILING(reallocarray, (void *old, size_t count, size_t size), (old, count, size))
FAILING(aligned_alloc, (size_t alignment, size_t size), (alignment, size))
FAILING(strdup, (const char *text), (text))
FAILING(strndup, (const char *text, size_t size), (text, size))
// NOLINTEND(bugprone-reserved-identifier)

static void fail_each_allocation(limbus_status (*job)(const void *), const void *input) {
    for (int turn = 1;; turn++) {
        is_repeat(NULL);
        until_failure = turn;
        const limbus_status status = job(input);
        const bool failed = until_failure == 0;
        until_failure = 0;
        if (status && !(failed && status == LIMBUS_NO_MEMORY))
            fail_msg("allocation %d: %s: %s", turn, limbus_status_code(status), limbus_last_error());
        if (!failed) {
            assert_true(turn > 1);
            return;
        }
    }
}

static limbus_image eye;

static limbus_status open_everything(const void *settings) {
    limbus_engine *e = NULL;
    limbus_workspace *w = NULL;
    limbus_capture *c = NULL;
    limbus_status status = limbus_engine_open(settings, &e);
    status = status ? status : limbus_workspace_open(e, &w);
    status = status ? status : limbus_capture_open(e, 2, &c);
    limbus_capture_close(c);
    limbus_workspace_close(w);
    limbus_engine_close(e);
    return status;
}

TEST(opening) {
    fail_each_allocation(open_everything, NULL);
}

static limbus_status write_read_and_plan(const void *graph) {
    byte_buffer bytes = {0};
    nn_graph read = {0};
    nn_plan plan = {0};
    limbus_status status = onnx_encode(graph, &bytes);
    status = status ? status : onnx_decode(bytes.data, bytes.size, &read);
    status = status ? status : nn_plan_make(&read, isa_best(), &plan);
    nn_plan_free(&plan);
    nn_graph_free(&read);
    free(bytes.data);
    return status;
}

TEST(models) {
    nn_graph graph = graph_of_every_operator();
    fail_each_allocation(write_read_and_plan, &graph);
    nn_graph_free(&graph);
}

static limbus_status read_image(const void *path) {
    limbus_image image;
    const limbus_status status = limbus_image_read(path, &image);
    assert_true(status ? !image.pixels : image.width == eye.width);
    limbus_image_free(&image);
    return status;
}

TEST(image_files) {
    /* Not JPEG 2000: Leptonica 1.82 does not check the allocation of its result. */
    static const int FORMATS[] = {IFF_PNG, IFF_BMP, IFF_TIFF_ZIP, IFF_PNM, IFF_JFIF_JPEG, IFF_WEBP};
    PIX *grey = image_to_pix(&eye), *colour = pixConvertTo32(grey);
    for (int i = 0; i < 2 * COUNT(FORMATS); i++) {
        assert_int_equal(pixWrite("image", i % 2 ? colour : grey, FORMATS[i / 2]), 0);
        fail_each_allocation(read_image, "image");
    }
    pixDestroy(&grey), pixDestroy(&colour);
}

static limbus_status draw(const void *found) {
    uint8_t *png = NULL;
    size_t size;
    const limbus_status status = limbus_draw_overlay(workspace, &eye, found, &png, &size);
    free(png);
    return status;
}

TEST(overlays) {
    limbus_irises found;
    assert_ok(limbus_segment(workspace, &eye, &found));
    fail_each_allocation(draw, &found);
}

static limbus_status write_and_read_record(const void *images) {
    byte_buffer bytes = {0};
    limbus_record_image read = {0};
    limbus_status status = limbus_record_encode(images, 2, LIMBUS_RECORD_PNG, &bytes.data, &bytes.size);
    status = status ? status : limbus_record_decode(bytes.data, bytes.size, 1, &read);
    limbus_image_free(&read.image);
    limbus_record_free(bytes.data);
    return status;
}

TEST(records) {
    fail_each_allocation(write_and_read_record, (limbus_record_image[]){{.image = eye}, {.image = eye}});
}

static limbus_status read_manifest(const void *path) {
    manifest m;
    TRY(manifest_read(path, &m));
    assert_int_equal(m.row_count, 2);
    manifest_free(&m);
    return LIMBUS_OK;
}

TEST(manifests) {
    write_text("manifest.csv", "My eyes\nimage;split\na.png;train\nb.png;test\n");
    fail_each_allocation(read_manifest, "manifest.csv");
}

static limbus_status enrol(limbus_gallery *gallery, const char *name, unsigned flags) {
    limbus_enrolment *enrolment;
    limbus_enrolled result;
    TRY(limbus_enrolment_open(&enrolment));
    limbus_status status = limbus_enrolment_add_image(enrolment, workspace, &eye, LIMBUS_SIDE_UNKNOWN);
    status = status ? status : limbus_gallery_enroll(gallery, name, enrolment, flags, &result);
    limbus_enrolment_close(enrolment);
    return status;
}

static void count_duplicate(void *count, const limbus_candidate *a, const limbus_candidate *b) {
    (void)a, (void)b;
    ++*(int *)count;
}

/* Counts the people whose enrolment or deletion was acknowledged. */
static limbus_status live_a_life(limbus_gallery *gallery, const limbus_sample *probe, int *people) {
    TRY(enrol(gallery, "Al", 0));
    ++*people;
    limbus_identification found;
    TRY(limbus_gallery_identify(gallery, probe, 1, &found));
    assert_int_equal(found.decision, LIMBUS_MATCH);
    TRY(limbus_gallery_verify(gallery, "Al", probe, &found));
    assert_int_equal(found.decision, LIMBUS_MATCH);
    TRY(enrol(gallery, "Bo", LIMBUS_ALLOW_DUPLICATE));
    ++*people;
    int duplicates = 0;
    TRY(limbus_gallery_dedupe(gallery, count_duplicate, &duplicates));
    assert_int_equal(duplicates, 1);
    TRY(limbus_gallery_reencode(gallery, NULL));
    TRY(limbus_gallery_rotate_key(gallery));
    TRY(limbus_gallery_copy(gallery, "copy"));
    TRY(limbus_gallery_delete(gallery, found.candidates[0].id));
    --*people;
    return LIMBUS_OK;
}

static limbus_status use_gallery(const void *probe) {
    remove("gallery"), remove("copy"), remove("key");
    limbus_gallery_settings settings = limbus_gallery_default_settings();
    settings.create = true;
    settings.key_file = "key";
    limbus_gallery *gallery;
    int people = 0;
    limbus_status status = limbus_gallery_open(engine, "gallery", &settings, &gallery);
    status = status ? status : live_a_life(gallery, probe, &people);
    limbus_gallery_close(gallery);

    const int left = until_failure;
    until_failure = 0;
    assert_ok(limbus_gallery_open(engine, "gallery", &settings, &gallery));
    assert_ok(limbus_gallery_check(gallery));
    assert_int_equal(limbus_gallery_describe(gallery).people, people);
    limbus_gallery_close(gallery);
    until_failure = left;
    return status;
}

TEST(a_gallery_holds_what_was_acknowledged) {
    limbus_sample probe;
    assert_ok(limbus_make_sample(workspace, &eye, &probe));
    fail_each_allocation(use_gallery, &probe);
}

static int set_up(void **state) {
    setPixMemoryManager(__wrap_malloc, free);
    eye = captured_eye((eye_scene){.identity = 1}, 55, 0);
    return open_library(state) || enter_scratch_folder(state);
}

static int tear_down(void **state) {
    limbus_image_free(&eye);
    return close_library(state) || leave_scratch_folder(state);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(opening),
        cmocka_unit_test(models),
        cmocka_unit_test(image_files),
        cmocka_unit_test(overlays),
        cmocka_unit_test(records),
        cmocka_unit_test(manifests),
        cmocka_unit_test(a_gallery_holds_what_was_acknowledged),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
