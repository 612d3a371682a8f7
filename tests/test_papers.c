/* Whole-view networks, the circle finders and the classic code. */
#include "support.h"

#include "iris/classic.h"
#include "iris/engine.h"
#include "nn/onnx.h"

enum { PUPIL_GREY = 20, IRIS_GREY = 110, SKIN_GREY = 200 };

static const limbus_circle PUPIL = {163.3f, 117.6f, 24}, IRIS = {160.5f, 120.2f, 62};
static const char *const FINDERS[] = {"mass", "lms", "hough", "mixed"};

/* Flat discs, behind an upper lid that reaches down to the row `lid` at its middle. */
static limbus_image drawn_eye(float lid) {
    limbus_image image;
    assert_ok(image_new(320, 240, &image));
    for (int y = 0; y < image.height; y++)
        for (int x = 0; x < image.width; x++) {
            const bool covered = (float)y < lid + square((float)x - IRIS.x) / 400;
            const bool in_iris = !covered && length((float)x - IRIS.x, (float)y - IRIS.y) < IRIS.r;
            const bool in_pupil = in_iris && length((float)x - PUPIL.x, (float)y - PUPIL.y) < PUPIL.r;
            image_row(&image, y)[x] = in_pupil ? PUPIL_GREY : in_iris ? IRIS_GREY : SKIN_GREY;
        }
    return image;
}

/* A network that takes bytes, and tells the drawn eye's parts by their greys. */
static void save_grey_classifier(nn_shape in, int stride, int maps, const char *path) {
    enum { BRIGHTER, DARKER }; /* than the iris, by how much */
    nn_graph graph = {0}, *g = &graph;
    const int first = nn_conv(g, nn_input(g, in), 2, (nn_window){1, stride, 0, true});
    const int last = nn_conv(g, nn_relu(g, first), maps, (nn_window){1, 1, 0, true});
    assert_ok(graph.status);
    float *w = graph.weights + graph.nodes[first].weights + 2 * (in.channels - 1); /* of the last input channel */
    memcpy(w, (float[]){1, -1, -IRIS_GREY, IRIS_GREY}, 4 * sizeof *w);
    w = graph.weights + graph.nodes[last].weights;
    const int iris = maps == CLASS_COUNT ? CLASS_IRIS : maps - 1;
    w[BRIGHTER * maps + iris] = w[DARKER * maps + iris] = -0.4f;
    w[2 * maps + iris] = 18;
    if (maps == CLASS_COUNT) {
        w[DARKER * maps + CLASS_PUPIL] = 0.1f;
        w[2 * maps + CLASS_PUPIL] = -4.5f;
    }
    assert_ok(onnx_save(g, path));
    nn_graph_free(g);
}

static limbus_status segment_with(limbus_settings settings, const limbus_image *image, limbus_irises *found) {
    assert_ok(limbus_engine_open(&settings, &engine));
    assert_ok(limbus_workspace_open(engine, &workspace));
    const limbus_status status = limbus_segment(workspace, image, found);
    close_library(NULL);
    return status;
}

static limbus_settings classifier_settings(const char *circles) {
    limbus_settings settings = limbus_default_settings();
    settings.segmenter = "greys.onnx";
    settings.model_input = "bytes";
    settings.circles = circles;
    return settings;
}

static void assert_circle(limbus_circle found, limbus_circle truth, float tolerance) {
    assert_near(length(found.x - truth.x, found.y - truth.y), 0, tolerance);
    assert_near(found.r, truth.r, tolerance);
}

TEST(a_segmenter_of_any_shape_gives_the_mask_and_circles) {
    static const struct {
        nn_shape in;
        int stride, maps;
    } SHAPES[] = {{{240, 320, 1}, 1, 2}, {{224, 224, 3}, 1, 1}, {{240, 320, 3}, 1, 4}, {{480, 640, 1}, 2, 1}};
    limbus_image image = drawn_eye(75), mask;
    assert_ok(image_new(image.width, image.height, &mask));
    for (int i = 0; i < COUNT(SHAPES); i++) {
        save_grey_classifier(SHAPES[i].in, SHAPES[i].stride, SHAPES[i].maps, "greys.onnx");
        limbus_irises found;
        assert_ok(segment_with(classifier_settings(NULL), &image, &found));
        assert_circle(found.irises[0].pupil.circle, PUPIL, 0.7f);
        assert_circle(found.irises[0].iris.circle, IRIS, 0.7f);
        assert_ok(limbus_draw_mask(&found, &mask));
        int wrong = 0;
        for (int p = 0; p < image.width * image.height; p++)
            wrong += (image.pixels[p] == IRIS_GREY) != (mask.pixels[p] == LIMBUS_MASK_USABLE);
        assert_in_range(wrong, 0, 150); /* of 9,000 */
    }
    limbus_image_free(&mask);
    limbus_image_free(&image);
}

TEST(each_circle_finder_sees_past_a_lid) {
    save_grey_classifier((nn_shape){240, 320, 1}, 1, 1, "greys.onnx");
    static const float LIDS[] = {0, 75, 96}; /* none; over the iris; into the pupil */
    for (int lid = 0; lid < COUNT(LIDS); lid++) {
        limbus_image image = drawn_eye(LIDS[lid]);
        for (int i = 0; i < COUNT(FINDERS); i++) {
            limbus_irises found;
            assert_ok(segment_with(classifier_settings(FINDERS[i]), &image, &found));
            assert_circle(found.irises[0].pupil.circle, PUPIL, i == 0 ? 1.5f : 0.6f);
            assert_circle(found.irises[0].iris.circle, IRIS, i == 0 ? 1.5f : 0.8f);
        }
        limbus_image_free(&image);
    }
}

TEST(a_mask_that_is_no_ring_is_no_iris) {
    save_grey_classifier((nn_shape){240, 320, 1}, 1, 2, "greys.onnx");
    limbus_image image = drawn_eye(0);
    for (int shape = 0; shape < 4; shape++) { /* everything; a full disc; a picture frame; stripes */
        for (int y = 0; y < image.height; y++)
            for (int x = 0; x < image.width; x++) {
                const int box = max_int(abs(x - 160), abs(y - 120));
                const bool marked[] = {true, length((float)x - 160, (float)y - 120) < 60, box > 50 && box < 70,
                                       x % 40 < 20};
                image_row(&image, y)[x] = marked[shape] ? IRIS_GREY : SKIN_GREY;
            }
        limbus_irises found;
        assert_int_not_equal(segment_with(classifier_settings(NULL), &image, &found), LIMBUS_OK);
    }
    limbus_image_free(&image);
}

TEST(what_cannot_be_run_is_named) {
    limbus_settings settings = classifier_settings(NULL);
    save_grey_classifier((nn_shape){240, 320, 1}, 1, 3, "greys.onnx");
    assert_int_equal(limbus_engine_open(&settings, &engine), LIMBUS_BAD_MODEL);
    assert_contains(limbus_last_error(), "gives 3x240x320");
    settings = classifier_settings("square");
    assert_int_equal(limbus_engine_open(&settings, &engine), LIMBUS_BAD_ARGUMENT);
    assert_contains(limbus_last_error(), "'square'");
}

TEST(a_whole_view_finder_gives_each_disc_its_side) {
    save_grey_classifier((nn_shape){240, 320, 1}, 1, 2, "greys.onnx");
    limbus_settings settings = classifier_settings(NULL);
    settings.finder = settings.segmenter;
    settings.segmenter = NULL;
    limbus_image image;
    assert_ok(image_new(900, 900, &image));
    for (int y = 0; y < image.height; y++)
        for (int x = 0; x < image.width; x++) {
            const float nearest =
                min_float(length((float)x - 300, (float)y - 400), length((float)x - 600, (float)y - 430));
            image_row(&image, y)[x] = nearest < 60 ? IRIS_GREY : SKIN_GREY;
        }
    assert_ok(limbus_engine_open(&settings, &engine));
    assert_ok(limbus_workspace_open(engine, &workspace));
    limbus_eyes found;
    assert_ok(limbus_find_eyes(workspace, &image, &found));
    close_library(NULL);
    assert_int_equal(found.count, 2);
    assert_int_equal(found.eyes[0].side, LIMBUS_RIGHT);
    assert_near(length(found.eyes[0].x - 300, found.eyes[0].y - 400), 0, 1);
    assert_near(length(found.eyes[1].x - 600, found.eyes[1].y - 430), 0, 1);
    limbus_image_free(&image);
}

static void encode_classic(uint64_t identity, int capture, classic_code *code) {
    limbus_image image = captured_eye((eye_scene){.identity = identity}, 80, capture);
    limbus_irises found;
    assert_ok(limbus_segment(workspace, &image, &found));
    assert_ok(classic_encode(workspace, &image, found.irises, code));
    limbus_image_free(&image);
}

TEST(the_classic_code_tells_eyes_apart) {
    limbus_settings settings = limbus_default_settings();
    assert_ok(limbus_engine_open(&settings, &engine));
    assert_int_equal(classic_check_engine(engine), LIMBUS_BAD_MODEL);
    limbus_engine_close(engine);
    settings.encoder = "ica";
    assert_ok(limbus_engine_open(&settings, &engine));
    assert_ok(limbus_workspace_open(engine, &workspace));
    static classic_code first, again, other;
    encode_classic(1, 0, &first);
    encode_classic(1, 1, &again);
    encode_classic(2, 0, &other);
    close_library(NULL);
    assert_int_equal(first.plane_count, 7);
    assert_int_equal(classic_compare(&first, &again, CLASSIC_THRESHOLD).decision, LIMBUS_MATCH);
    assert_int_equal(classic_compare(&first, &other, CLASSIC_THRESHOLD).decision, LIMBUS_NO_MATCH);
}

/* A quarter of them are 1. */
static uint64_t sparse_bits(rng *random) {
    const uint64_t half = random_bits(random);
    return half & random_bits(random);
}

TEST(the_classic_distance_is_the_least_masked_hamming_distance) {
    static classic_code a = {.plane_count = 7}, b = {.plane_count = 7};
    rng random = random_stream(3, 0);
    for (int shift = -17; shift <= 17; shift++) {
        double differing = 0, compared = 0;
        for (int column = 0; column < SHEET_COLUMNS; column++) {
            const int moved = (column + shift + SHEET_COLUMNS) % SHEET_COLUMNS;
            a.mask[column] = ~sparse_bits(&random);
            b.mask[moved] = ~sparse_bits(&random);
            const uint64_t both = a.mask[column] & b.mask[moved] & 0x00ffffffffffff00u;
            for (int p = 0; p < a.plane_count; p++) {
                const uint64_t flips = sparse_bits(&random);
                a.planes[p][column] = random_bits(&random);
                b.planes[p][moved] = a.planes[p][column] ^ flips;
                differing += __builtin_popcountll(flips & both);
                compared += __builtin_popcountll(both);
            }
        }
        const limbus_comparison c = classic_compare(&a, &b, CLASSIC_THRESHOLD);
        assert_int_equal(c.decision, abs(shift) <= 16 ? LIMBUS_MATCH : LIMBUS_NO_MATCH);
        if (c.decision == LIMBUS_MATCH) {
            assert_near(c.distance, differing / compared, 1e-6);
            assert_near(c.rotation_deg, shift * 360.0 / SHEET_COLUMNS, 1e-4);
        }
    }
    memset(a.mask + 64, 0, (SHEET_COLUMNS - 64) * sizeof *a.mask);
    assert_int_equal(classic_compare(&a, &a, CLASSIC_THRESHOLD).reason, LIMBUS_LITTLE_OVERLAP);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_segmenter_of_any_shape_gives_the_mask_and_circles),
        cmocka_unit_test(each_circle_finder_sees_past_a_lid),
        cmocka_unit_test(a_mask_that_is_no_ring_is_no_iris),
        cmocka_unit_test(what_cannot_be_run_is_named),
        cmocka_unit_test(a_whole_view_finder_gives_each_disc_its_side),
        cmocka_unit_test(the_classic_code_tells_eyes_apart),
        cmocka_unit_test(the_classic_distance_is_the_least_masked_hamming_distance),
    };
    return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
