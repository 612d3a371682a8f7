/* `identify` and `verify`. */
#include <stdlib.h>
#include <string.h>

#include "base/maths.h"
#include "base/status.h"
#include "cli/common/eye_files.h"
#include "cli/common/gallery_json.h"
#include "cli/common/gallery_options.h"
#include "cli/common/results.h"

enum { BATCH = 512 }; /* images encoded, then searched for together */

typedef struct {
    limbus_status status; /* of making the probe; if it is not LIMBUS_OK, there is none */
    char message[ERROR_MESSAGE_SIZE];
} reading;

typedef struct {
    inputs in;
    gallery_options options;
    bool verifying;
    const char *name;
    limbus_engine *engine;
    limbus_gallery *gallery;
    int exit_status;

    inputs batch; /* a view of `in` */
    reading *readings;
    limbus_sample *probes;
    limbus_identification *results;
} job;

static error_t parse_option(int key, char *text, struct argp_state *state) {
    job *j = state->input;
    if (key == ARGP_KEY_INIT) {
        state->child_inputs[0] = &j->in;
        state->child_inputs[1] = &j->options;
    } else if (key == 'n') {
        j->name = text;
    } else if (key == 't') {
        parse_threshold(state, text, &j->in);
    } else if (key == ARGP_KEY_END && (!j->in.count || (j->verifying && !j->name))) {
        argp_error(state, j->verifying ? "give --name and at least one image" : "give at least one image");
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static limbus_status make_probe(void *context, limbus_workspace *workspace, int index, json_t **result) {
    (void)result;
    job *j = context;
    return probe_from_file(workspace, j->batch.paths[index], &j->probes[index]);
}

static void note_reading(void *context, int index, limbus_status status, json_t *result) {
    (void)result;
    reading *r = &((job *)context)->readings[index];
    r->status = status;
    snprintf(r->message, sizeof r->message, "%s", status ? limbus_last_error() : "");
}

static void print_candidates(const limbus_identification *result) {
    for (const limbus_candidate *c = result->candidates; c < result->candidates + result->count; c++)
        printf("%s%s (distance %.3f, false-match rate %.0e%s)", c == result->candidates ? ": " : "; also ", c->name,
               c->distance, c->false_match_rate, c->extrapolated ? ", extrapolated" : "");
}

/* `result` is NULL if there was no probe. */
static void report(job *j, const char *path, const reading *r, const limbus_identification *result) {
    const limbus_status reason = result ? result->reason : r->status;
    const bool is_error = reason && reason < LIMBUS_NO_IRIS;
    const limbus_decision decision = result ? result->decision : LIMBUS_UNDECIDED;
    if (j->in.json) {
        json_t *line = json_pack("{s:o}", "image", json_text(path));
        json_object_update_new(line, result ? identification_json(result)
                                            : json_pack("{s:s, s:[], s:o}", "decision", decision_name(decision),
                                                        "candidates", "error", error_json(reason, r->message)));
        print_json(line);
    } else if (is_error) {
        fprintf(stderr, "limbus: %s: %s\n", path, r->message);
    } else {
        printf("%s: %s", path, decision_name(decision));
        if (reason)
            printf(": %s", result ? limbus_status_message(reason) : r->message);
        else if (result)
            print_candidates(result);
        puts(result && result->stale ? " [the gallery is out of reach, and this may be out of date]" : "");
    }
    j->exit_status = worse_exit(j->exit_status, reason);
    if (decision == LIMBUS_NO_MATCH && j->exit_status == EXIT_OK)
        j->exit_status = EXIT_NO_MATCH;
}

static limbus_status recognise_batch(job *j) {
    run_batch(&j->batch, j->engine, make_probe, note_reading, j);
    int count = 0;
    for (int i = 0; i < j->batch.count; i++)
        if (!j->readings[i].status)
            j->probes[count++] = j->probes[i];
    for (int i = 0; j->verifying && i < count; i++)
        TRY(limbus_gallery_verify(j->gallery, j->name, &j->probes[i], &j->results[i]));
    if (!j->verifying)
        TRY(limbus_gallery_identify(j->gallery, j->probes, count, j->results));
    for (int i = 0, next = 0; i < j->batch.count; i++)
        report(j, j->batch.paths[i], &j->readings[i], j->readings[i].status ? NULL : &j->results[next++]);
    return LIMBUS_OK;
}

static limbus_status recognise(job *j) {
    TRY(limbus_engine_open(&j->in.settings, &j->engine));
    TRY(gallery_options_open(&j->options, j->engine, &j->gallery));
    limbus_person claimed;
    TRY(j->verifying ? limbus_gallery_find(j->gallery, j->name, &claimed) : limbus_gallery_load(j->gallery));
    const size_t capacity = (size_t)min_int(j->in.count, BATCH);
    j->readings = or_exit(calloc(capacity, sizeof *j->readings));
    j->probes = or_exit(calloc(capacity, sizeof *j->probes));
    j->results = or_exit(calloc(capacity, sizeof *j->results));
    j->batch = j->in;
    for (int first = 0; first < j->in.count; first += BATCH) {
        j->batch.paths = j->in.paths + first;
        j->batch.count = min_int(j->in.count - first, BATCH);
        TRY(recognise_batch(j));
    }
    return LIMBUS_OK;
}

static int run(struct argp parser, bool verifying, int argc, char **argv) {
    parser.parser = parse_option;
    parser.children = inputs_and_gallery_options();
    job j = {.in = inputs_new(), .options = gallery_options_new(), .verifying = verifying};
    argp_parse(&parser, argc, argv, 0, NULL, &j);
    int exit_status = recognise(&j) ? report_error(NULL) : j.exit_status;
    exit_status = gallery_finish(j.gallery, exit_status);
    limbus_engine_close(j.engine);
    free(j.readings);
    free(j.probes);
    free(j.results);
    inputs_free(&j.in);
    return exit_status;
}

#define EXIT_STATUSES "\vExit status: 0 all match, 1 some do not, 2 error, 3 some are undecided."

int command_identify(int argc, char **argv) {
    return run((struct argp){.args_doc = "IMAGE|FOLDER...",
                             .doc = "Find who each image shows, among everyone enrolled." EXIT_STATUSES},
               false, argc, argv);
}

int command_verify(int argc, char **argv) {
    static const struct argp_option OPTIONS[] = {
        {"name", 'n', "NAME", 0, "Who the person claims to be", 0}, THRESHOLD_OPTION, {0}};
    return run((struct argp){.options = OPTIONS,
                             .args_doc = "--name NAME IMAGE|FOLDER...",
                             .doc = "Decide whether each image shows the named person." EXIT_STATUSES},
               true, argc, argv);
}
