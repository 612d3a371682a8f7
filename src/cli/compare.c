#include <stdlib.h>
#include <string.h>

#include "base/status.h"
#include "cli/common/results.h"
#include "cli/common/specimen.h"

typedef struct {
    specimen specimen;
    limbus_status status;             /* of making the specimen; if it is not LIMBUS_OK, there is none */
    limbus_status flaw;               /* that status, or why none of its eyes can decide */
    char message[ERROR_MESSAGE_SIZE]; /* of the flaw */
    char *cell;                       /* the path as a CSV cell */
} subject;

typedef struct {
    inputs in;
    bool all;
    subject *subjects;
    matcher matcher;
} job;

static const struct argp_option OPTIONS[] = {
    {"all", 'a', 0, 0, "Compare every pair, and print CSV: a,b,distance,decision", 0},
    THRESHOLD_OPTION,
    CLASSIC_OPTION,
    {0},
};

static error_t parse_option(int key, char *text, struct argp_state *state) {
    job *j = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &j->in;
    else if (key == 'a')
        j->all = true;
    else if (key == 't')
        parse_threshold(state, text, &j->in);
    else if (key == 'k')
        j->in.classic = true;
    else if (key == ARGP_KEY_END && (j->all ? j->in.count == 0 : j->in.count != 2))
        argp_error(state, "give two images, or --all and any number");
    else if (key == ARGP_KEY_END && j->all && j->in.json)
        argp_error(state, "--all prints CSV, and cannot be used with --json");
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static limbus_status encode_one(void *context, limbus_workspace *workspace, int index, json_t **result) {
    (void)result;
    job *j = context;
    limbus_image image;
    TRY(limbus_image_read(j->in.paths[index], &image));
    limbus_irises found;
    limbus_status status = limbus_segment(workspace, &image, &found);
    if (!status)
        status = specimen_make(&j->matcher, workspace, &image, &found, &j->subjects[index].specimen);
    limbus_image_free(&image);
    return status;
}

static void note_outcome(void *context, int index, limbus_status status, json_t *result) {
    (void)result;
    job *j = context;
    subject *s = &j->subjects[index];
    s->status = status;
    s->flaw = status ? status : specimen_check(&s->specimen);
    if (s->flaw)
        snprintf(s->message, sizeof s->message, "%s", limbus_last_error());
    if (s->flaw && j->all)
        report_error(j->in.paths[index]);
}

static bool compare_subjects(const job *j, int a, int b, limbus_comparison *c) {
    return compare_specimens(&j->matcher, &j->subjects[a].specimen, &j->subjects[b].specimen, c);
}

static void write_pairs_of(const job *j, int a, FILE *lines) {
    for (int b = a + 1; b < j->in.count; b++) {
        limbus_comparison c;
        char distance[16] = "";
        if (compare_subjects(j, a, b, &c)) /* as an integer: printing a float takes as long as comparing */
            snprintf(distance, sizeof distance, "0.%05d", distance_in_steps(c.distance));
        fprintf(lines, "%s,%s,%s,%s\n", j->subjects[a].cell, j->subjects[b].cell, distance, decision_name(c.decision));
    }
}

static int compare_all(job *j) {
    int exit_status = EXIT_OK;
    for (int i = 0; i < j->in.count; i++) {
        j->subjects[i].cell = csv_cell("./", j->in.paths[i]);
        if (j->subjects[i].status && j->subjects[i].status < LIMBUS_NO_IRIS)
            exit_status = EXIT_ERROR;
    }
    puts("a,b,distance,decision");
#pragma omp parallel for ordered schedule(dynamic)
    for (int a = 0; a < j->in.count; a++) {
        text_buffer lines;
        write_pairs_of(j, a, text_open(&lines));
#pragma omp ordered
        text_flush(&lines, stdout);
    }
    return exit_status;
}

static int compare_two(const job *j) {
    limbus_comparison c;
    const bool measured = compare_subjects(j, 0, 1, &c);
    const int first_exit = worse_exit(EXIT_OK, j->subjects[0].flaw);
    const int worst_exit = worse_exit(first_exit, j->subjects[1].flaw), blamed = worst_exit != first_exit;
    const char *image = worst_exit ? j->in.paths[blamed] : NULL;
    const limbus_status reason = image ? j->subjects[blamed].flaw : c.reason;
    const char *message = image ? j->subjects[blamed].message : limbus_status_message(reason);
    if (j->in.json) {
        json_t *result = json_pack("{s:o, s:o}", "a", json_text(j->in.paths[0]), "b", json_text(j->in.paths[1]));
        json_object_update_new(result, comparison_json(&c, measured, j->matcher.threshold));
        json_object_update_new(result, json_pack("{s:o*, s:o*}", "image", image ? json_text(image) : NULL,
                                                 worst_exit == EXIT_ERROR ? "error" : "reason",
                                                 reason ? error_json(reason, message) : NULL));
        print_json(result);
    } else if (worst_exit == EXIT_ERROR) {
        set_last_error("%s", message);
        report_error(image);
    } else if (reason) {
        printf("undecided: %s%s%s\n", image ? image : "", image ? ": " : "", message);
    } else {
        printf("%s: distance %.3f (threshold %.3f), rotation %.1f degrees, overlap %.0f%%\n", decision_name(c.decision),
               c.distance, j->matcher.threshold, c.rotation_deg, 100 * c.overlap);
    }
    if (reason)
        return worse_exit(EXIT_OK, reason);
    return c.decision == LIMBUS_MATCH ? EXIT_OK : EXIT_NO_MATCH;
}

int command_compare(int argc, char **argv) {
    static const struct argp PARSER = {.options = OPTIONS,
                                       .parser = parse_option,
                                       .args_doc = "A B\n--all IMAGE|FOLDER...",
                                       .doc = "Decide whether two images show the same iris. Of a face, both eyes "
                                              "count.\vExit status: 0 match, 1 no match, 2 error, 3 undecided. "
                                              "With --all: 2 if a file could not be read, else 0.",
                                       .children = INPUT_OPTIONS};
    job j = {.in = inputs_new()};
    argp_parse(&PARSER, argc, argv, 0, NULL, &j);
    j.subjects = or_exit(calloc(j.in.count, sizeof *j.subjects));
    int exit_status;
    if (matcher_open(&j.in, &j.matcher)) {
        exit_status = report_error(NULL);
    } else {
        run_batch(&j.in, j.matcher.engine, encode_one, note_outcome, &j);
        exit_status = j.all ? compare_all(&j) : compare_two(&j);
    }
    for (int i = 0; i < j.in.count; i++) {
        specimen_free(&j.subjects[i].specimen);
        free(j.subjects[i].cell);
    }
    free(j.subjects);
    matcher_close(&j.matcher);
    inputs_free(&j.in);
    return exit_status;
}
