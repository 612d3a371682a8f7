#include <stdlib.h>

#include "base/clock.h"
#include "base/status.h"
#include "cli/common/eye_files.h"
#include "cli/resume.h"
#include "gallery/duplicates.h"

enum { LEAST_ROUND_PEOPLE = 128 };

static const double ROUND_SECONDS = 0.5;

typedef struct {
    inputs in;
    gallery_options options;
    cluster cluster;
    resumable progress;
    progress_bar bar;
} job;

static error_t parse_option(int key, char *text, struct argp_state *state) {
    job *j = state->input;
    if (key == ARGP_KEY_INIT) {
        state->child_inputs[0] = &j->in;
        state->child_inputs[1] = &j->options;
    } else if (key == 'c') {
        j->progress.named = text;
    } else if (key == ARGP_KEY_ARG) {
        argp_error(state, "unexpected argument '%s'", text);
    } else if (key == ARGP_KEY_END && j->in.json) {
        argp_error(state, "dedupe prints CSV, and cannot be used with --json");
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static void print_pair(void *output, const limbus_candidate *a, const limbus_candidate *b) {
    char *first = name_to_cell(a->name), *second = name_to_cell(b->name);
    fprintf(output, "%s,%s,%.5f,%.1e,%s\n", first, second, a->distance, a->false_match_rate,
            a->extrapolated ? "yes" : "no");
    free(first);
    free(second);
}

/* Each person meets only the later ones, so the people go by ever faster, and the pairs at an even rate. */
static void show_pairs(job *j, int64_t last) {
    const double people = (double)limbus_gallery_describe(j->cluster.gallery).people;
    const double pairs = people * people / 2, left = 1 - (double)j->progress.point.done / (double)last;
    const double unit = pairs < 1e15 ? 1e6 : 1e12;
    if (j->cluster.rank == 0 && pairs > unit)
        progress_show(&j->bar, (int)(pairs * (1 - left * left) / unit), (int)(pairs / unit),
                      unit == 1e6 ? "in millions of pairs" : "in trillions of pairs");
}

static limbus_status run_round(job *j, int64_t until) {
    cluster *c = &j->cluster;
    resume_point *point = &j->progress.point;
    duplicate_list own = {0};
    byte_buffer all;
    limbus_status status = find_duplicates(c->gallery, point->done, until, point->threshold, &own);
    status = cluster_gather(c, status, own.pairs, own.count * sizeof *own.pairs, &all);
    if (!status && c->rank == 0)
        status = report_duplicates(c->gallery, (duplicate_list){(duplicate *)all.data, all.size / sizeof(duplicate)},
                                   point->threshold, print_pair, j->progress.output);
    if (!status) {
        point->done = until;
        resumable_advance(&j->progress);
    }
    free(own.pairs);
    free(all.data);
    return status;
}

static limbus_status dedupe(job *j) {
    cluster *c = &j->cluster;
    TRY(cluster_open(&j->in, &j->options, c));
    TRY(resumable_begin(&j->progress, c, "dedupe", &j->in));
    const int64_t *done = &j->progress.point.done;
    if (c->rank == 0 && *done == 0)
        fputs("a,b,distance,false_match_rate,extrapolated\n", j->progress.output);
    int64_t last = last_person(c->gallery), people = LEAST_ROUND_PEOPLE;
    TRY(cluster_agree(c, LIMBUS_OK, &last, sizeof last));
    show_pairs(j, last);
    while (*done < last) {
        const double start = seconds_now();
        const limbus_status status = run_round(j, *done + people < last ? *done + people : last);
        const double seconds = seconds_now() - start;
        if (seconds < ROUND_SECONDS)
            people *= 2;
        else if (seconds > 4 * ROUND_SECONDS && people > LEAST_ROUND_PEOPLE)
            people /= 2;
        TRY(cluster_agree(c, status, &people, sizeof people));
        show_pairs(j, last);
    }
    return LIMBUS_OK;
}

int command_dedupe(int argc, char **argv) {
    static const struct argp_option OPTIONS[] = {CHECKPOINT_OPTION, {0}};
    const struct argp parser = {.options = OPTIONS,
                                .parser = parse_option,
                                .doc = "List each pair of names that share an eye, as CSV. Under mpirun, each rank "
                                       "loads and searches a share of the gallery.",
                                .children = inputs_and_gallery_options()};
    job j = {.in = inputs_new(), .options = gallery_options_new()};
    cluster_share_cores();
    argp_parse(&parser, argc, argv, 0, NULL, &j);
    const limbus_status status = dedupe(&j);
    resumable_end(&j.progress, !status);
    const int exit_status = cluster_close(&j.cluster, status, EXIT_OK);
    inputs_free(&j.in);
    return exit_status;
}
