#include <string.h>

#include "base/file.h"
#include "base/status.h"
#include "cli/common/command.h"
#include "iris/models.h"
#include "nn/onnx.h"

typedef struct {
    const char *words[3];
    int count;
    bool json;
} arguments;

static const struct argp_option OPTIONS[] = {{"json", 'j', 0, 0, "List as one JSON object a line", 0}, {0}};

static bool is_action(const arguments *a, const char *name, int words) {
    return a->count == words && strcmp(a->words[0], name) == 0;
}

static error_t parse_option(int key, char *text, struct argp_state *state) {
    arguments *a = state->input;
    if (key == 'j')
        a->json = true;
    else if (key == ARGP_KEY_ARG && a->count < 3)
        a->words[a->count++] = text;
    else if (key == ARGP_KEY_END && a->count && !is_action(a, "list", 1) && !is_action(a, "export", 3))
        argp_error(state, "expected 'list' or 'export NAME FILE.onnx'");
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static limbus_status print_model(const builtin_model *model, bool json) {
    nn_graph graph;
    uint64_t id;
    TRY(model_load(NULL, model->name, &graph, &id));
    bool is_default = false;
    for (model_role role = 0; role < ROLE_COUNT; role++)
        is_default |= model == builtin_model_named(NULL, role_name(role));
    char hexadecimal[17];
    snprintf(hexadecimal, sizeof hexadecimal, "%016llx", (unsigned long long)id);
    const json_int_t weights = (json_int_t)nn_parameter_count(&graph), trained = (json_int_t)nn_trained_count(&graph);
    const json_int_t work = (json_int_t)nn_multiply_adds(&graph);
    if (json)
        print_json(json_pack("{s:s, s:s, s:I, s:I, s:I, s:b}", "name", model->name, "id", hexadecimal, "weights",
                             weights, "trained", trained, "multiply_adds", work, "default", is_default));
    else
        printf("%-23s %9lld %9lld %14lld%s\n", model->name, weights, trained, work, is_default ? "  default" : "");
    nn_graph_free(&graph);
    return LIMBUS_OK;
}

/* A model whose file is missing is named, and the list goes on. */
static int list_models(bool json) {
    int exit_status = EXIT_OK;
    if (!json)
        printf("%-23s %9s %9s %14s\n", "name", "weights", "trained", "multiply-adds");
    for (const builtin_model *model = BUILTIN_MODELS; model->name; model++)
        if (print_model(model, json))
            exit_status = report_error(NULL);
    return exit_status;
}

static limbus_status export_model(const char *name, const char *path) {
    const builtin_model *model = builtin_model_named(NULL, name);
    if (!model)
        return FAIL(LIMBUS_BAD_ARGUMENT, "there is no model '%s'; 'limbus models' lists them", name);
    if (model->onnx) /* the very bytes, because templates name their encoder by a hash of them */
        return file_write(path, model->onnx, model->end - model->onnx);
    nn_graph graph; /* a large model is kept in half precision, and widened here */
    TRY(model_load(NULL, name, &graph, NULL));
    const limbus_status status = onnx_save(&graph, path);
    nn_graph_free(&graph);
    return status;
}

int command_models(int argc, char **argv) {
    static const struct argp PARSER = {
        .options = OPTIONS,
        .parser = parse_option,
        .args_doc = "[list]\nexport NAME FILE.onnx",
        .doc = "List the built-in models, or write one out. A NAME without a set is in the default set."};
    arguments a = {0};
    argp_parse(&PARSER, argc, argv, 0, NULL, &a);
    if (a.count != 3)
        return list_models(a.json);
    return export_model(a.words[1], a.words[2]) ? report_error(NULL) : EXIT_OK;
}
