/* `identify` and `verify`. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/maths.h"
#include "base/status.h"
#include "cli/common/eye_files.h"
#include "cli/common/gallery_json.h"

#include "cli/common/results.h"
#include "cli/resume.h"
#include "gallery/recognise.h"

enum { BATCH = 512 }; /* images encoded, then searched for together */

typedef struct {
    limbus_status status; /* of making the probe; if it is not LIMBUS_OK, there is none */
    char message[ERROR_MESSAGE_SIZE];
    limbus_sample probe;
} reading;

/* What one rank found for a probe. */
typedef struct {
    int probe;
    bool stale; /* or else it has a candidate */
    limbus_candidate candidate;
} finding;

typedef struct {
    inputs in;
    gallery_options options;
    bool verifying;
    const char *name;
    cluster cluster;
    resumable progress;

    inputs part;       /* a view of `in`: what this rank reads of a batch */
    reading *readings; /* of that part */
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
    } else if (key == 'c') {
        j->progress.named = text;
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
    return probe_from_file(workspace, j->part.paths[index], &j->readings[index].probe);
}

static void note_reading(void *context, int index, limbus_status status, json_t *result) {
    (void)result;
    reading *r = &((job *)context)->readings[index];
    r->status = status;
    snprintf(r->message, sizeof r->message, "%s", status ? limbus_last_error() : "");
}

static void print_candidates(FILE *to, const limbus_identification *result) {
    for (const limbus_candidate *c = result->candidates; c < result->candidates + result->count; c++)
        fprintf(to, "%s%s (distance %.3f, false-match rate %.0e%s)", c == result->candidates ? ": " : "; also ",
                c->name, c->distance, c->false_match_rate, c->extrapolated ? ", extrapolated" : "");
}

/* `result` is NULL if there was no probe. */
static void report(job *j, const char *path, const reading *r, const limbus_identification *result) {
    FILE *to = j->verifying ? stdout : j->progress.output;
    int32_t *exit_status = &j->progress.point.exit_status;
    const limbus_status reason = result ? result->reason : r->status;
    const bool is_error = reason && reason < LIMBUS_NO_IRIS;
    const limbus_decision decision = result ? result->decision : LIMBUS_UNDECIDED;
    if (j->in.json) {
        json_t *line = json_pack("{s:o}", "image", json_text(path));
        json_object_update_new(line, result ? identification_json(result)
                                            : json_pack("{s:s, s:[], s:o}", "decision", decision_name(decision),
                                                        "candidates", "error", error_json(reason, r->message)));
        json_dumpf(line, to, JSON_REAL_PRECISION(12));
        fputc('\n', to);
        json_decref(line);
    } else if (is_error) {
        fprintf(stderr, "limbus: %s: %s\n", path, r->message);
    } else {
        fprintf(to, "%s: %s", path, decision_name(decision));
        if (reason)
            fprintf(to, ": %s", result ? limbus_status_message(reason) : r->message);
        else if (result)
            print_candidates(to, result);
        fputs(result && result->stale ? " [the gallery is out of reach, and this may be out of date]\n" : "\n", to);
    }
    *exit_status = worse_exit(*exit_status, reason);
    if (decision == LIMBUS_NO_MATCH && *exit_status == EXIT_OK)
        *exit_status = EXIT_NO_MATCH;
}

/* Each rank encodes a part of the images, and all get every reading. */
static limbus_status read_batch(job *j, int first, int count, byte_buffer *readings) {
    cluster *c = &j->cluster;
    const int start = count * c->rank / c->ranks;
    j->part = j->in;
    j->part.paths += first + start;
    j->part.count = count * (c->rank + 1) / c->ranks - start;
    if (j->part.count)
        run_batch(&j->part, c->engine, make_probe, note_reading, j);
    return cluster_gather(c, LIMBUS_OK, j->readings, j->part.count * sizeof *j->readings, readings);
}

/* Every rank searches its share, and rank 0 adds what the others found to its own results. */
static limbus_status identify_probes(job *j, int count) {
    cluster *c = &j->cluster;
    limbus_status status = limbus_gallery_search(c->gallery, j->probes, count, j->results);
    finding *own = or_exit(calloc(c->rank ? (size_t)count * (LIMBUS_MAX_CANDIDATES + 1) + 1 : 1, sizeof *own)),
            *end = own;
    for (int p = 0; c->rank && p < count; p++) {
        if (j->results[p].stale)
            *end++ = (finding){.probe = p, .stale = true};
        for (int i = 0; i < j->results[p].count; i++)
            *end++ = (finding){.probe = p, .candidate = j->results[p].candidates[i]};
    }
    byte_buffer all;
    status = cluster_gather(c, status, own, (size_t)(end - own) * sizeof *own, &all);
    const finding *findings = (const finding *)all.data;
    for (size_t i = 0; c->rank == 0 && i < all.size / sizeof *findings; i++)
        if (findings[i].stale)
            j->results[findings[i].probe].stale = true;
        else
            add_candidate(&j->results[findings[i].probe], &findings[i].candidate);
    free(own);
    free(all.data);
    if (!status && c->rank == 0)
        status = log_matches(c->gallery, j->results, count);
    return cluster_agree(c, status, &(char){0}, 1);
}

static limbus_status verify_probes(job *j, int count) {
    for (int i = 0; i < count; i++)
        TRY(limbus_gallery_verify(j->cluster.gallery, j->name, &j->probes[i], &j->results[i]));
    return LIMBUS_OK;
}

static limbus_status recognise_batch(job *j, int first, int count) {
    byte_buffer all;
    TRY(read_batch(j, first, count, &all));
    const reading *readings = (const reading *)all.data;
    int probes = 0;
    for (int i = 0; i < count; i++)
        if (!readings[i].status)
            j->probes[probes++] = readings[i].probe;
    const limbus_status status = j->verifying ? verify_probes(j, probes) : identify_probes(j, probes);
    for (int i = 0, next = 0; !status && j->cluster.rank == 0 && i < count; i++)
        report(j, j->in.paths[first + i], &readings[i], readings[i].status ? NULL : &j->results[next++]);
    free(all.data);
    return status;
}

static limbus_status open_gallery(job *j) {
    cluster *c = &j->cluster;
    if (!j->verifying) {
        TRY(cluster_open(&j->in, &j->options, c));
        return resumable_begin(&j->progress, c, "identify", &j->in);
    }
    *c = (cluster){.ranks = 1};
    TRY(limbus_engine_open(&j->in.settings, &c->engine));
    TRY(gallery_options_open(&j->options, c->engine, &c->gallery));
    return limbus_gallery_find(c->gallery, j->name, &(limbus_person){0});
}

static limbus_status recognise(job *j) {
    TRY(open_gallery(j));
    const size_t capacity = (size_t)min_int(j->in.count, BATCH);
    j->readings = or_exit(calloc(capacity, sizeof *j->readings));
    j->probes = or_exit(calloc(capacity, sizeof *j->probes));
    j->results = or_exit(calloc(capacity, sizeof *j->results));
    /* Results on a terminal show the progress themselves; under mpirun, the output always seems to be one. */
    const bool show_progress = j->cluster.rank == 0 && (j->cluster.mpi || !isatty(STDOUT_FILENO));
    progress_bar bar = {0};
    for (int first = (int)j->progress.point.done;; first = (int)j->progress.point.done) {
        if (show_progress && j->in.count > BATCH)
            progress_show(&bar, first, j->in.count, "");
        if (first == j->in.count)
            return LIMBUS_OK;
        const int count = min_int(j->in.count - first, BATCH);
        TRY(recognise_batch(j, first, count));
        j->progress.point.done += count;
        if (j->progress.point.done < j->in.count)
            resumable_advance(&j->progress);
    }
}

static int run(struct argp parser, bool verifying, int argc, char **argv) {
    parser.parser = parse_option;
    parser.children = inputs_and_gallery_options();
    job j = {.in = inputs_new(), .options = gallery_options_new(), .verifying = verifying};
    cluster_share_cores();
    argp_parse(&parser, argc, argv, 0, NULL, &j);
    const limbus_status status = recognise(&j);
    resumable_end(&j.progress, !status);
    const int exit_status = cluster_close(&j.cluster, status, j.progress.point.exit_status);
    free(j.readings);
    free(j.probes);
    free(j.results);
    inputs_free(&j.in);
    return exit_status;
}

#define EXIT_STATUSES "\vExit status: 0 all match, 1 some do not, 2 error, 3 some are undecided."

int command_identify(int argc, char **argv) {
    static const struct argp_option OPTIONS[] = {CHECKPOINT_OPTION, {0}};
    return run((struct argp){.options = OPTIONS,
                             .args_doc = "IMAGE|FOLDER...",
                             .doc = "Find who each image shows, among everyone enrolled. Under mpirun, each rank loads "
                                    "and searches a share of the gallery." EXIT_STATUSES},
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
