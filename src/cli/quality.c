#include "base/status.h"
#include "cli/common/results.h"

typedef struct {
    inputs in;
    int exit_status;
} job;

static error_t parse_option(int key, char *text, struct argp_state *state) {
    job *j = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &j->in;
    else if (key == 'r')
        parse_least_radius(state, text, &j->in);
    else if (key == ARGP_KEY_END && j->in.count == 0)
        argp_error(state, "give at least one image or folder");
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static limbus_status assess_one(void *context, limbus_workspace *workspace, int index, json_t **result) {
    const char *path = ((job *)context)->in.paths[index];
    limbus_irises found;
    limbus_quality qualities[2];
    limbus_image image;
    TRY(limbus_image_read(path, &image));
    const limbus_status status = assess_image(workspace, &image, &found, qualities);
    limbus_image_free(&image);
    TRY(status);
    *result = result_of_eyes(path, qualities_json(&found, qualities));
    return LIMBUS_OK;
}

static void print_quality(json_t *eye) {
    const char *name, *advice = json_string_value(json_object_get(json_object_get(eye, "advice"), "message"));
    printf("  score %.0f, %s%s", json_real_value(json_object_get(eye, "score")), advice ? "refused: " : "fit to enrol",
           advice ? advice : "");
    json_t *value;
    json_object_foreach(json_object_get(eye, "metrics"), name, value)
        printf("\n  %-21s %7.2f", name, json_real_value(value));
}

static void report_one(void *context, int index, limbus_status status, json_t *result) {
    job *j = context;
    j->exit_status = worse_exit(j->exit_status, status);
    if (j->exit_status == EXIT_OK && json_is_false(json_object_get(result, "acceptable")))
        j->exit_status = EXIT_UNDECIDED;
    report_eyes(&j->in, index, status, result, print_quality);
}

int command_quality(int argc, char **argv) {
    static const struct argp_option OPTIONS[] = {LEAST_RADIUS_OPTION, {0}};
    static const struct argp PARSER = {
        .options = OPTIONS,
        .parser = parse_option,
        .args_doc = "IMAGE|FOLDER...",
        .doc = "Measure each iris's quality, and say whether it is fit to enrol or what to do better.\vExit status: 0 "
               "if every image has an iris that is fit; 2 after any error; else 3.",
        .children = INPUT_OPTIONS};
    job j = {.in = inputs_new()};
    argp_parse(&PARSER, argc, argv, 0, NULL, &j);
    limbus_engine *engine = NULL;
    if (limbus_engine_open(&j.in.settings, &engine))
        j.exit_status = report_error(NULL);
    else
        run_batch(&j.in, engine, assess_one, report_one, &j);
    limbus_engine_close(engine);
    inputs_free(&j.in);
    return j.exit_status;
}
