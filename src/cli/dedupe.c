#include <stdlib.h>

#include "base/status.h"
#include "cli/common/eye_files.h"
#include "cli/common/gallery_options.h"
#include "cli/common/inputs.h"

typedef struct {
    inputs in;
    gallery_options options;
    limbus_engine *engine;
    limbus_gallery *gallery;
} job;

static error_t parse_option(int key, char *text, struct argp_state *state) {
    job *j = state->input;
    if (key == ARGP_KEY_INIT) {
        state->child_inputs[0] = &j->in;
        state->child_inputs[1] = &j->options;
    } else if (key == ARGP_KEY_ARG) {
        argp_error(state, "unexpected argument '%s'", text);
    } else if (key == ARGP_KEY_END && j->in.json) {
        argp_error(state, "dedupe prints CSV, and cannot be used with --json");
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static void print_pair(void *context, const limbus_candidate *a, const limbus_candidate *b) {
    (void)context;
    char *first = name_to_cell(a->name), *second = name_to_cell(b->name);
    printf("%s,%s,%.5f,%.1e,%s\n", first, second, a->distance, a->false_match_rate, a->extrapolated ? "yes" : "no");
    free(first);
    free(second);
}

static limbus_status dedupe(job *j) {
    TRY(limbus_engine_open(&j->in.settings, &j->engine));
    TRY(gallery_options_open(&j->options, j->engine, &j->gallery));
    TRY(limbus_gallery_load(j->gallery));
    puts("a,b,distance,false_match_rate,extrapolated");
    return limbus_gallery_dedupe(j->gallery, print_pair, NULL);
}

int command_dedupe(int argc, char **argv) {
    const struct argp parser = {.parser = parse_option,
                                .doc = "List each pair of names that share an eye, as CSV.",
                                .children = inputs_and_gallery_options()};
    job j = {.in = inputs_new(), .options = gallery_options_new()};
    argp_parse(&parser, argc, argv, 0, NULL, &j);
    int exit_status = dedupe(&j) ? report_error(NULL) : EXIT_OK;
    exit_status = gallery_finish(j.gallery, exit_status);
    limbus_engine_close(j.engine);
    inputs_free(&j.in);
    return exit_status;
}
