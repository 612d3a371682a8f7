#include <libgen.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/status.h"
#include "cli/common/command.h"
#include "cli/lab/train_arguments.h"
#include "lab/architectures.h"
#include "lab/contrast.h"
#include "lab/crops.h"
#include "lab/default_recipe.h"
#include "lab/descent.h"
#include "lab/faces.h"
#include "lab/ica.h"
#include "lab/maps.h"
#include "lab/misses.h"
#include "lab/preview.h"
#include "lab/trainer.h"
#include "lab/views.h"
#include "nn/onnx.h"

static const float TOLERABLE_MISSES = 0.04f;
enum { LOCATOR_SAMPLES = 16000 };

/* So that a slip in a path does not cost a run. */
static limbus_status check_writable(const char *path) {
    if (!path)
        return LIMBUS_OK;
    char folder[PATH_MAX], as_folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", path);
    snprintf(as_folder, sizeof as_folder, "%s/", path);
    if (access(as_folder, F_OK) == 0)
        return FAIL(LIMBUS_FILE_ERROR, "cannot write %s: it is a folder", path);
    return access(dirname(folder), W_OK) == 0 ? LIMBUS_OK
                                              : FAIL(LIMBUS_FILE_ERROR, "cannot write %s: %s", path, strerror(errno));
}

static void describe_data(const recipe *r, const dataset *data) {
    for (int i = 0; i < data->count; i++) {
        const data_source *source = &data->sources[i];
        if (r->sources[i].manifest)
            fprintf(stderr, "%s: %d examples to train on, %d to validate on\n", r->sources[i].manifest,
                    source->training_count, source->count - source->training_count);
        if (r->holdout && source->count && source->count == source->training_count)
            fputs("  With fewer than four people, none is held out: validation is on fresh augmentations of the same "
                  "images.\n",
                  stderr);
        if (source->passed_over)
            fprintf(stderr, "  and %d passed over, with no label or none that shows an iris; the first is %s\n",
                    source->passed_over, source->first_passed_over);
    }
}

static bool show_training(void *bar, int done, int total, float loss) {
    char note[32];
    snprintf(note, sizeof note, "loss %.4f", loss);
    progress_show(bar, done, total, note);
    return !interrupted();
}

/* Adds to `summary` what it wrote. */
static limbus_status save(const char *path, const recipe *r, const nn_graph *graph, json_t *summary) {
    byte_buffer bytes;
    TRY((r->half ? onnx_encode_half : onnx_encode)(graph, &bytes));
    const limbus_status status = file_write(path, bytes.data, bytes.size);
    free(bytes.data);
    json_object_update_new(summary, json_pack("{s:o, s:I, s:I, s:I}", "model", json_text(path), "weights",
                                              (json_int_t)nn_parameter_count(graph), "trained_weights",
                                              (json_int_t)nn_trained_count(graph), "multiply_adds",
                                              (json_int_t)nn_multiply_adds(graph)));
    return status;
}

static json_t *figures_of(const training_result *result) {
    const loss_history *h = &result->history;
    return json_pack("{s:i, s:i, s:o, s:o*, s:o}", "samples", (int)h->samples[h->count - 1], "samples_kept",
                     (int)h->samples[result->kept], "training_loss", json_rounded(h->training[result->kept]),
                     "validation_loss_before", h->validation[0] ? json_rounded(h->validation[0]) : NULL,
                     "validation_loss", json_rounded(h->validation[result->kept]));
}

/* `trained` is `graph`, or the same network on a smaller input. */
static limbus_status descend(const train_arguments *a, const recipe *r, const objective *goal, nn_graph *trained,
                             nn_graph *graph) {
    if (a->preview)
        return write_preview(goal, trained, r->task < TASK_ENCODER, r->seed, a->preview);
    char checkpoint[PATH_MAX];
    snprintf(checkpoint, sizeof checkpoint, "%s.checkpoint", a->out);
    catch_interruptions();
    progress_bar bar = {0};
    training_result result;
    TRY(train(r, goal, (training_options){checkpoint, show_training, &bar, a->device, a->plot != NULL}, trained,
              &result));
    if (!result.finished)
        return FAIL(LIMBUS_BAD_ARGUMENT, "stopped; run the same command again to resume from %s", checkpoint);
    if (result.kept == 0)
        fputs("\nTraining did not lower the validation loss, so the model is written as it started.\n", stderr);
    memmove(graph->weights, trained->weights, graph->weight_count * sizeof(float));
    TRY(save(a->out, r, graph, a->summary));
    json_object_update_new(a->summary, figures_of(&result));
    remove(checkpoint);
    return a->plot ? plot_history(&result.history, a->plot) : LIMBUS_OK;
}

static limbus_status learn_encoder(const train_arguments *a, const recipe *r, const sheet_pool *pool, nn_graph *graph) {
    if (r->task == TASK_ICA && !a->preview) {
        TRY(learn_ica_filters(r, pool, graph));
        return save(a->out, r, graph, a->summary);
    }
    const objective goal = contrast_objective(pool);
    return descend(a, r, &goal, graph, graph);
}

static limbus_status learn_maps(const train_arguments *a, const recipe *r, const dataset *data, nn_graph *graph) {
    const nn_shape output = nn_output_shape(graph);
    objective goal = r->task == TASK_FINDER ? finder_objective(data, output) : map_objective(data, output);
    if (r->task == TASK_SEGMENTER && !has_own_shapes(graph, r->task))
        TRY(view_objective(data, output, &goal));
    if (!r->crop)
        return descend(a, r, &goal, graph, graph);
    cropper memory;
    nn_graph part;
    limbus_status status = crop_objective(goal, graph, r->crop, &memory, &part, &goal);
    if (!status)
        status = descend(a, r, &goal, &part, graph);
    nn_graph_free(&part);
    return status;
}

static limbus_status learn(const train_arguments *a, const recipe *r, const dataset *data, nn_graph *graph) {
    if (r->task < TASK_ENCODER)
        return learn_maps(a, r, data, graph);
    fprintf(stderr, "Unwrapping %d captures...\n", r->sheets);
    sheet_pool pool;
    limbus_status status = sheet_pool_make(r, data, r->task == TASK_ICA ? 0 : 0.7f, &pool);
    if (!status)
        status = learn_encoder(a, r, &pool, graph);
    free(pool.groups);
    return status;
}

/* A segmenter sees only what the locator finds. If the built-in one misses the user's irises, it is fine-tuned too, and
 * written where the library looks for a segmenter's own. */
static limbus_status tune_locator(const train_arguments *a, const recipe *r, const dataset *data) {
    if (a->has_recipe || a->preview || r->task != TASK_SEGMENTER || data->sources[0].kind != SOURCE_EYES)
        return LIMBUS_OK;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s.locator", a->out);
    float missed;
    TRY(share_missed(&data->sources[0], r->model_set, &missed));
    if (missed <= TOLERABLE_MISSES) {
        remove(path); /* it belongs to the model that is about to be replaced */
        return LIMBUS_OK;
    }
    fprintf(stderr,
            "The built-in models miss %.0f%% of these irises, so the locator is fine-tuned first. Keep %s beside %s.\n",
            100 * missed, path, a->out);
    const train_arguments own = {.out = path, .device = a->device, .summary = json_object()};
    json_object_set_new(a->summary, "locator", own.summary);
    json_t *given = json_pack("{s:s, s:s*, s:i, s:i, s:f}", "task", "locator", "model_set", r->model_set, "samples",
                              min_int(r->samples, LOCATOR_SAMPLES), "batch", r->batch, "rate", 0.002);
    recipe of_locator;
    nn_graph graph = {0};
    limbus_status status = recipe_for_data(a->input, a->masks, given, &of_locator);
    of_locator.fingerprint += r->fingerprint;
    if (!status)
        status = build_network(&of_locator, &graph);
    if (!status)
        status = learn(&own, &of_locator, data, &graph);
    nn_graph_free(&graph);
    recipe_free(&of_locator);
    json_decref(given);
    return status;
}

/* The caller releases all three results, also after a failure. */
static limbus_status prepare(const train_arguments *a, recipe *r, nn_graph *graph, dataset *data) {
    const descent *device;
    TRY(descent_on(a->device, &device));
    TRY(check_writable(a->out));
    TRY(check_writable(a->plot));
    TRY(a->has_recipe ? recipe_read(a->input, a->given, r) : recipe_for_data(a->input, a->masks, a->given, r));
    if (a->plot && r->task == TASK_ICA)
        return FAIL(LIMBUS_BAD_ARGUMENT, "ICA has no loss to plot");
    TRY(build_network(r, graph));
    if (r->crop && (r->task >= TASK_ENCODER || has_own_shapes(graph, r->task)))
        return FAIL(LIMBUS_BAD_ARGUMENT, "crop is only for the papers' networks and their like");
    TRY(dataset_load(r, a->data, data));
    r->fingerprint += dataset_fingerprint(data);
    describe_data(r, data);
    return LIMBUS_OK;
}

int command_train(int argc, char **argv) {
    const train_arguments a = parse_train_arguments(argc, argv);
    recipe r = {0};
    nn_graph graph = {0};
    dataset data = {0};
    const bool failed = prepare(&a, &r, &graph, &data) || tune_locator(&a, &r, &data) || learn(&a, &r, &data, &graph);
    if (failed || a.preview)
        json_decref(a.summary);
    else
        print_json(a.summary);
    dataset_free(&data);
    nn_graph_free(&graph);
    recipe_free(&r);
    json_decref(a.given);
    return failed ? report_error(NULL) : EXIT_OK;
}
