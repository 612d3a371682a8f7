#include <omp.h>
#include <stdlib.h>

#include "base/status.h"
#include "cli/common/command.h"
#include "lab/architectures.h"
#include "lab/contrast.h"
#include "lab/descent.h"
#include "lab/faces.h"
#include "lab/ica.h"
#include "lab/maps.h"
#include "lab/preview.h"
#include "lab/trainer.h"
#include "lab/views.h"
#include "nn/onnx.h"

typedef struct {
    const char *recipe, *data, *out, *preview, *device;
} arguments;

static const struct argp_option OPTIONS[] = {
    {"out", 'o', "FILE.onnx", 0, "Where to write the model", 0},
    {"data", 'd', "DIR", 0, "The folder that the recipe's manifests are relative to (default: this one)", 0},
    {"preview", 'p', "FILE.png", 0, "Instead of training, write a sheet of augmented samples", 0},
    {"device", 'D', "NAME", 0, "cpu (the default) or cuda", 0},
    {"threads", 't', "N", 0, "Threads to use (default: all cores); the model is the same with any", 0},
    {0},
};

static error_t parse_option(int key, char *text, struct argp_state *state) {
    arguments *a = state->input;
    if (key == 'o')
        a->out = text;
    else if (key == 'd')
        a->data = text;
    else if (key == 'D')
        a->device = text;
    else if (key == 'p')
        a->preview = text;
    else if (key == 't')
        omp_set_num_threads(parse_integer(state, text, 1, MAX_THREADS));
    else if (key == ARGP_KEY_ARG && !a->recipe)
        a->recipe = text;
    else if (key == ARGP_KEY_END && (!a->recipe || !a->out == !a->preview))
        argp_error(state, "give a recipe, and either --out or --preview");
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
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

static limbus_status descend(const arguments *a, const recipe *r, const objective *goal, nn_graph *graph) {
    if (a->preview)
        return write_preview(goal, graph, r->task < TASK_ENCODER, r->seed, a->preview);
    char checkpoint[PATH_MAX];
    snprintf(checkpoint, sizeof checkpoint, "%s.checkpoint", a->out);
    catch_interruptions();
    progress_bar bar = {0};
    training_result result;
    TRY(train(r, goal, (training_options){checkpoint, show_training, &bar, a->device}, graph, &result));
    if (!result.finished)
        return FAIL(LIMBUS_BAD_ARGUMENT, "stopped; run the same command again to resume from %s", checkpoint);
    TRY(save(a, r, graph,
             json_pack("{s:o, s:o}", "training_loss", json_rounded(result.training_loss), "validation_loss",
                       json_rounded(result.validation_loss))));
    remove(checkpoint);
    return LIMBUS_OK;
}

static limbus_status learn_encoder(const arguments *a, const recipe *r, const sheet_pool *pool, nn_graph *graph) {
    if (r->task == TASK_ICA && !a->preview) {
        TRY(learn_ica_filters(r, pool, graph));
        return save(a, r, graph, json_object());
    }
    const objective goal = contrast_objective(pool);
    return descend(a, r, &goal, graph);
}

static limbus_status learn(const arguments *a, const recipe *r, const dataset *data, nn_graph *graph) {
    if (r->task < TASK_ENCODER) {
        const nn_shape output = nn_output_shape(graph);
        const objective goal = r->task == TASK_FINDER           ? finder_objective(data, output)
                               : has_own_shapes(graph, r->task) ? map_objective(data, output)
                                                                : view_objective(data, output);
        return descend(a, r, &goal, graph);
    }
    fprintf(stderr, "Unwrapping %d captures...\n", r->sheets);
    sheet_pool pool;
    limbus_status status = sheet_pool_make(r, data, r->task == TASK_ICA ? 0 : 0.7f, &pool);
    if (!status)
        status = learn_encoder(a, r, &pool, graph);
    free(pool.groups);
    return status;
}

int command_train(int argc, char **argv) {
    static const struct argp PARSER = {.options = OPTIONS,
                                       .parser = parse_option,
                                       .args_doc = "RECIPE.json",
                                       .doc = "Train an eye finder, locator, segmenter or encoder on the CPU. An "
                                              "interrupted run resumes from FILE.onnx.checkpoint."};
    arguments a = {.data = "."};
    argp_parse(&PARSER, argc, argv, 0, NULL, &a);
    recipe r;
    nn_graph graph = {0};
    dataset data = {0};
    const descent *device;
    const bool failed = recipe_read(a.recipe, &r) || descent_on(a.device, &device) || build_network(&r, &graph) ||
                        dataset_load(&r, a.data, &data) || learn(&a, &r, &data, &graph);
    dataset_free(&data);
    nn_graph_free(&graph);
    recipe_free(&r);
    return failed ? report_error(NULL) : EXIT_OK;
}
