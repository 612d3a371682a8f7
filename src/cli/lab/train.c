#include <libgen.h>
#include <omp.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "base/status.h"
#include "cli/common/command.h"
#include "lab/architectures.h"
#include "lab/contrast.h"
#include "lab/crops.h"
#include "lab/default_recipe.h"
#include "lab/descent.h"
#include "lab/faces.h"
#include "lab/ica.h"
#include "lab/maps.h"
#include "lab/preview.h"
#include "lab/trainer.h"
#include "lab/views.h"
#include "nn/onnx.h"

typedef struct {
    const char *input, *masks, *data, *out, *preview, *plot, *device;
    json_t *given; /* the recipe's fields that options set */
} arguments;

enum {
    KEY_PLOT = 256,
    KEY_DEVICE,
    KEY_TASK,
    KEY_IMAGENET,
    KEY_MODEL_SET,
    KEY_RATE,
    KEY_BATCH,
    KEY_HOLDOUT,
    KEY_PATIENCE,
    KEY_SEED
};

static const struct argp_option OPTIONS[] = {
    {"out", 'o', "FILE.onnx", 0, "Where to write the model", 1},
    {"plot", KEY_PLOT, "FILE.png", 0, "Where to write a plot of the losses", 1},
    {"preview", 'p', "FILE.png", 0, "Instead of training, write a sheet of augmented samples and their labels", 1},
    {"masks", 'm', "DIR", 0, "The masks of a folder of images, if they are not inside it", 1},
    {"data", 'd', "DIR", 0, "The folder that a recipe's manifests are relative to (default: this one)", 1},
    {"task", KEY_TASK, "NAME", 0, "segmenter (the default), finder (for faces), locator, encoder or ica", 2},
    {"from", 'f', "NAME|FILE", 0, "The model to fine-tune (default: the built-in one for the task)", 2},
    {"network", 'n', "NAME", 0, "Train from scratch: default, segdensenet, densenet10, ccnet or unet-xxs", 2},
    {"imagenet", KEY_IMAGENET, "FILE", 0, "DenseNet-121's ImageNet weights for segdensenet, as safetensors", 2},
    {"model-set", KEY_MODEL_SET, "SET", 0, "The built-in models to start from: research or open", 2},
    {"samples", 's', "N", 0, "Augmented samples to train on (default: 16,000 to fine-tune)", 3},
    {"rate", KEY_RATE, "R", 0, "The highest learning rate", 3},
    {"batch", KEY_BATCH, "N", 0, "Samples in a step; each 8 keep one more core busy", 3},
    {"holdout", KEY_HOLDOUT, "N", 0, "Keep one subject in N for validation (default 8); 0 for none", 3},
    {"patience", KEY_PATIENCE, "N", 0, "Stop after N twentieths of the run without a better validation loss; 0 never",
     3},
    {"seed", KEY_SEED, "N", 0, "The seed of everything random", 3},
    {"device", KEY_DEVICE, "NAME", 0, "cpu (the default) or cuda", 4},
    {"threads", 't', "N", 0, "Threads to use (default: all cores); the model is the same with any", 4},
    {0},
};

static bool is_recipe(const char *path) {
    const char *ending = strrchr(path, '.');
    return ending && strcasecmp(ending, ".json") == 0;
}

static bool parse_field(int key, char *text, struct argp_state *state, json_t *given) {
    static const struct {
        int key, least; /* of a whole number; -1 for text */
        const char *field;
    } FIELDS[] = {{KEY_TASK, -1, "task"},         {'f', -1, "start_from"},          {'n', -1, "network"},
                  {KEY_IMAGENET, -1, "imagenet"}, {KEY_MODEL_SET, -1, "model_set"}, {'s', 2, "samples"},
                  {KEY_BATCH, 2, "batch"},        {KEY_HOLDOUT, 0, "holdout"},      {KEY_PATIENCE, 0, "patience"},
                  {KEY_SEED, 0, "seed"}};
    if (key == KEY_RATE)
        return json_object_set_new(given, "rate", json_real(parse_number(state, text, 1e-9, 1))) == 0;
    for (int i = 0; i < COUNT(FIELDS); i++)
        if (key == FIELDS[i].key)
            return json_object_set_new(given, FIELDS[i].field,
                                       FIELDS[i].least < 0
                                           ? json_string_nocheck(text)
                                           : json_integer(parse_integer(state, text, FIELDS[i].least, INT_MAX))) == 0;
    return false;
}

static void check_arguments(const arguments *a, struct argp_state *state) {
    if (!a->input || !a->out == !a->preview)
        argp_error(state, "give a manifest, a folder or a recipe, and either --out or --preview");
    else if (json_object_get(a->given, "start_from") && json_object_get(a->given, "network"))
        argp_error(state, "give --from to fine-tune or --network to start from scratch, not both");
    else if (is_recipe(a->input) ? a->masks : a->data)
        argp_error(state, "--data goes only with a recipe, and --masks only with a folder");
}

static error_t parse_option(int key, char *text, struct argp_state *state) {
    arguments *a = state->input;
    if (key == 'o')
        a->out = text;
    else if (key == 'd')
        a->data = text;
    else if (key == 'm')
        a->masks = text;
    else if (key == 'p')
        a->preview = text;
    else if (key == KEY_PLOT)
        a->plot = text;
    else if (key == KEY_DEVICE)
        a->device = text;
    else if (key == 't')
        omp_set_num_threads(parse_integer(state, text, 1, MAX_THREADS));
    else if (key == ARGP_KEY_ARG && !a->input)
        a->input = text;
    else if (key == ARGP_KEY_END)
        check_arguments(a, state);
    else if (!parse_field(key, text, state, a->given))
        return ARGP_ERR_UNKNOWN;
    return 0;
}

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

static limbus_status save(const arguments *a, const recipe *r, const nn_graph *graph, json_t *figures) {
    byte_buffer bytes;
    limbus_status status = (r->half ? onnx_encode_half : onnx_encode)(graph, &bytes);
    if (!status)
        status = file_write(a->out, bytes.data, bytes.size);
    free(bytes.data);
    json_t *summary = json_pack(
        "{s:o, s:I, s:I, s:I}", "model", json_text(a->out), "weights", (json_int_t)nn_parameter_count(graph),
        "trained_weights", (json_int_t)nn_trained_count(graph), "multiply_adds", (json_int_t)nn_multiply_adds(graph));
    json_object_update_new(summary, figures);
    if (status)
        json_decref(summary);
    else
        print_json(summary);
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
static limbus_status descend(const arguments *a, const recipe *r, const objective *goal, nn_graph *trained,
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
    TRY(save(a, r, graph, figures_of(&result)));
    remove(checkpoint);
    return a->plot ? plot_history(&result.history, a->plot) : LIMBUS_OK;
}

static limbus_status learn_encoder(const arguments *a, const recipe *r, const sheet_pool *pool, nn_graph *graph) {
    if (r->task == TASK_ICA && !a->preview) {
        TRY(learn_ica_filters(r, pool, graph));
        return save(a, r, graph, json_object());
    }
    const objective goal = contrast_objective(pool);
    return descend(a, r, &goal, graph, graph);
}

static limbus_status learn_maps(const arguments *a, const recipe *r, const dataset *data, nn_graph *graph) {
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

static limbus_status learn(const arguments *a, const recipe *r, const dataset *data, nn_graph *graph) {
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

/* The caller releases all three results, also after a failure. */
static limbus_status prepare(const arguments *a, recipe *r, nn_graph *graph, dataset *data) {
    const descent *device;
    TRY(descent_on(a->device, &device));
    TRY(check_writable(a->out));
    TRY(check_writable(a->plot));
    TRY(is_recipe(a->input) ? recipe_read(a->input, a->given, r) : recipe_for_data(a->input, a->masks, a->given, r));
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
    static const struct argp PARSER = {
        .options = OPTIONS,
        .parser = parse_option,
        .args_doc = "MANIFEST.csv\nFOLDER\nRECIPE.json",
        .doc = "Fine-tune a network on your images, or train one from scratch. A folder holds images and their masks, "
               "in which white is iris: as images/a.png and masks/a.png, or as a.png and a_mask.png. Options override "
               "a recipe. An interrupted run resumes from FILE.onnx.checkpoint."};
    arguments a = {.given = or_exit(json_object())};
    argp_parse(&PARSER, argc, argv, 0, NULL, &a);
    recipe r = {0};
    nn_graph graph = {0};
    dataset data = {0};
    const bool failed = prepare(&a, &r, &graph, &data) || learn(&a, &r, &data, &graph);
    dataset_free(&data);
    nn_graph_free(&graph);
    recipe_free(&r);
    json_decref(a.given);
    return failed ? report_error(NULL) : EXIT_OK;
}
