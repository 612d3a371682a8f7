/* The losses' gradients, the optimisers, and the training loop's promises. */
#include "support.h"

#include <omp.h>

#include "base/memory.h"
#include "lab/architectures.h"
#include "lab/contrast.h"
#include "lab/maps.h"
#include "lab/trainer.h"
#include "lab/views.h"

static const dataset RENDERED = {.sources = {{.kind = SOURCE_RENDERED, .share = 1}}, .count = 1};

/* Along the gradient itself, where a single output's effect would drown in rounding. */
static void check_loss_gradient(objective goal, nn_shape in, nn_shape out, int count, float step) {
    const size_t size = count * nn_size(out);
    shard s = {count, in, out, floats_new(count * nn_size(in)), floats_new(count * goal.label_floats), {0}, {0}};
    assert_ok(canvas_new(in.width, in.height, &s.canvas));
    rng random = random_stream(3, 0);
    goal.draw(goal.data, false, &random, &s);
    float *outputs = random_floats(size, 4), *gradients = floats_new(size), *unused = floats_new(size);
    for (size_t i = 0; i < size; i++) /* pairs that agree, so that their alignment is beyond doubt */
        outputs[i] += i / nn_size(out) % 2 ? 0.3f * outputs[i - nn_size(out)] : 0;
    const float at_start = goal.loss(&s, outputs, gradients);
    double norm = 0;
    for (size_t i = 0; i < size; i++)
        norm += (double)gradients[i] * gradients[i];
    for (size_t i = 0; i < size; i++)
        outputs[i] -= step * gradients[i] / (float)sqrt(norm);
    assert_near((at_start - goal.loss(&s, outputs, unused)) / step / sqrt(norm), 1, 0.05);
    free(outputs), free(gradients), free(unused), free(s.inputs), free(s.labels);
    canvas_free(&s.canvas);
}

TEST(loss_gradients_match_finite_differences) {
    const nn_shape crop = {SEGMENTER_SIDE, SEGMENTER_SIDE, 1}, maps = {SEGMENTER_SIDE, SEGMENTER_SIDE, MAP_COUNT};
    check_loss_gradient(map_objective(&RENDERED, maps), crop, maps, 2, 1);
    for (int classes = 2; classes <= CLASS_COUNT; classes += 2) {
        objective goal;
        assert_ok(view_objective(&RENDERED, (nn_shape){48, 64, classes}, &goal));
        check_loss_gradient(goal, (nn_shape){48, 64, 1}, (nn_shape){48, 64, classes}, 2, 0.5f);
    }

    sheet_pool pool;
    assert_ok(sheet_pool_make(&(recipe){.sheets = 16, .seed = 1}, &RENDERED, 0, &pool));
    check_loss_gradient(contrast_objective(&pool), (nn_shape){SHEET_ROWS, ENCODER_COLUMNS, 1},
                        (nn_shape){CODE_ROWS, ENCODER_COLUMNS / CELL_SIDE, CODE_PLANES}, 6, 0.05f);
    free(pool.groups);
}

TEST(an_unlabelled_map_gets_no_gradient) {
    const nn_shape maps = {8, 8, MAP_COUNT};
    const size_t size = nn_size(maps);
    float *outputs = random_floats(size, 1), *gradients = floats_new(size), *labels = floats_new(size + MAP_COUNT);
    labels[size + MAP_PUPIL] = 1;
    map_objective(&RENDERED, maps).loss(&(shard){.count = 1, .output = maps, .labels = labels}, outputs, gradients);
    for (size_t i = 0; i < size; i++)
        assert_int_equal(gradients[i] != 0, i % MAP_COUNT == MAP_PUPIL);
    free(outputs), free(gradients), free(labels);
}

/* A toy task that runs in no time: give back the input's absolute value. */
static void draw_noise(const void *data, bool held_out, rng *random, shard *s) {
    (void)data, (void)held_out;
    for (size_t i = 0; i < s->count * nn_size(s->input); i++)
        s->labels[i] = fabsf(s->inputs[i] = bell(random));
}

static float squared_error(const shard *s, const float *outputs, float *gradients) {
    const size_t size = s->count * nn_size(s->output);
    float loss = 0;
    for (size_t i = 0; i < size; i++) {
        gradients[i] = 2 * (outputs[i] - s->labels[i]) / (float)size;
        loss += square(outputs[i] - s->labels[i]) / (float)size;
    }
    return loss;
}

static const objective TOY = {NULL, 16, draw_noise, squared_error};
static const recipe TOY_RECIPE = {.samples = 2400, .batch = 8, .shard = 4, .rate = 0.03, .seed = 5, .fingerprint = 1};

static nn_graph toy_network(void) {
    nn_graph g = {0};
    int x = nn_input(&g, (nn_shape){4, 4, 1});
    for (int layer = 0; layer < 2; layer++)
        x = nn_relu(&g, nn_batch_norm(&g, nn_conv(&g, x, 8, (nn_window){1, 1, 0, false}), 1e-5f));
    nn_conv(&g, x, 1, (nn_window){1, 1, 0, true});
    randomise_weights(&g, 1);
    return g;
}

TEST(every_optimiser_learns) {
    for (optimiser_kind kind = 0; kind < OPTIMISER_COUNT; kind++) {
        recipe r = TOY_RECIPE;
        r.optimiser = kind;
        nn_graph graph = toy_network();
        training_result result;
        assert_ok(train(&r, &TOY, (training_options){0}, &graph, &result));
        assert_near(result.history.validation[result.kept], 0, 0.03); /* the best constant scores 0.36 */
        nn_graph_free(&graph);
    }
}

static bool stop_early(void *listener, int done, int total, float loss) {
    (void)listener, (void)loss;
    return done < total / 3;
}

TEST(threads_and_interruptions_do_not_change_the_result) {
    nn_graph straight = toy_network(), stopped = toy_network(), resumed = toy_network();
    training_result result;
    omp_set_num_threads(1);
    assert_ok(train(&TOY_RECIPE, &TOY, (training_options){0}, &straight, &result));
    omp_set_num_threads(2);
    assert_ok(
        train(&TOY_RECIPE, &TOY, (training_options){.checkpoint = "state", .progress = stop_early}, &stopped, &result));
    assert_false(result.finished);
    randomise_weights(&resumed, 99); /* only the checkpoint can set these right */
    assert_ok(train(&TOY_RECIPE, &TOY, (training_options){.checkpoint = "state"}, &resumed, &result));
    assert_memory_equal(resumed.weights, straight.weights, straight.weight_count * sizeof(float));

    recipe other = TOY_RECIPE;
    other.fingerprint++;
    assert_int_equal(train(&other, &TOY, (training_options){.checkpoint = "state"}, &stopped, &result),
                     LIMBUS_BAD_ARGUMENT);
    assert_contains(limbus_last_error(), "another recipe");
    nn_graph_free(&straight), nn_graph_free(&stopped), nn_graph_free(&resumed);
}

/* Validation wants the opposite of what training teaches, so it only gets worse. */
static void draw_misleading(const void *data, bool held_out, rng *random, shard *s) {
    draw_noise(data, held_out, random, s);
    for (size_t i = 0; !held_out && i < s->count * nn_size(s->input); i++)
        s->labels[i] += 20;
}

static bool stop_at_once(void *listener, int done, int total, float loss) {
    (void)listener, (void)total, (void)loss;
    return done < TOY_RECIPE.samples / STAGES;
}

TEST(patience_ends_a_run_that_does_not_help_and_keeps_its_best_weights) {
    static const objective MISLEADING = {NULL, 16, draw_misleading, squared_error};
    nn_graph graph = toy_network(), start = toy_network();
    recipe r = TOY_RECIPE;
    r.patience = 3;
    training_result result;
    assert_ok(
        train(&r, &MISLEADING, (training_options){.checkpoint = "early", .progress = stop_at_once}, &graph, &result));
    assert_false(result.finished);
    assert_ok(train(&r, &MISLEADING, (training_options){.checkpoint = "early"}, &graph, &result));
    assert_true(result.finished && result.kept == 0 && result.history.count == 1 + r.patience);
    assert_memory_equal(graph.weights, start.weights, start.weight_count * sizeof(float));

    assert_ok(train(&r, &TOY, (training_options){0}, &graph, &result));
    assert_true(result.kept > 0 && result.history.validation[result.kept] < 0.1f * result.history.validation[0]);
    nn_graph_free(&graph), nn_graph_free(&start);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loss_gradients_match_finite_differences),
        cmocka_unit_test(an_unlabelled_map_gets_no_gradient),
        cmocka_unit_test(every_optimiser_learns),
        cmocka_unit_test(threads_and_interruptions_do_not_change_the_result),
        cmocka_unit_test(patience_ends_a_run_that_does_not_help_and_keeps_its_best_weights),
    };
    return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
