#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/maths.h"
#include "base/status.h"
#include "lab/eval/chart.h"
#include "lab/eval/evaluate.h"
#include "lab/eval/report.h"

enum { KEY_ALL_SCORES = 512, KEY_NO_PICTURES, MAX_SYSTEMS = MAX_CHART_LINES };

typedef struct {
    char name[256];
    matcher matcher;
} contender;

typedef struct {
    inputs in;
    const char *data, *out, *split, *masks;
    char manifest[PATH_MAX];
    evaluation evaluation;
    contender systems[MAX_SYSTEMS];
    int system_count;
} job;

static const struct argp_option OPTIONS[] = {
    {"out", 'o', "DIR", 0, "Write report.html, results.json, scores.csv and images.csv here (default: evaluation)", 0},
    {"split", 's', "NAME", 0, "The manifest's rows to take (default: test), or all", 0},
    {"masks", 'm', "DIR", 0, "For a folder of images: true masks, named as the images are", 0},
    {"resolution", 'r', 0, 0, "Also measure EER and d' as the images shrink, in 11 steps", 0},
    {"resamples", 'b', "N", 0, "Bootstrap samples for the intervals (default 500)", 0},
    {"all-scores", KEY_ALL_SCORES, 0, 0, "Write every pair's score even if there are over 5 million", 0},
    {"no-pictures", KEY_NO_PICTURES, 0, 0, "Put no image of an eye in the report", 0},
    THRESHOLD_OPTION,
    CLASSIC_OPTION,
    {0},
};

static int count_systems(const inputs *in) {
    return max_int(in->presets.count, 1) * max_int(in->models.count, 1);
}

static error_t parse_option(int key, char *text, struct argp_state *state) {
    job *j = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &j->in;
    else if (key == 'o')
        j->out = text;
    else if (key == 's')
        j->split = text;
    else if (key == 'm')
        j->masks = text;
    else if (key == 'r')
        j->evaluation.resolution = true;
    else if (key == 'b')
        j->evaluation.resamples = parse_integer(state, text, 0, 100000);
    else if (key == KEY_ALL_SCORES)
        j->evaluation.all_scores = true;
    else if (key == KEY_NO_PICTURES)
        j->evaluation.pictures = false;
    else if (key == 't')
        parse_threshold(state, text, &j->in);
    else if (key == 'k')
        j->in.classic = true;
    else if (key == ARGP_KEY_ARG && !j->data)
        j->data = text;
    else if (key == ARGP_KEY_ARG || key == ARGP_KEY_NO_ARGS)
        argp_error(state, "give one manifest or folder");
    else if (key == ARGP_KEY_END && count_systems(&j->in) > MAX_SYSTEMS)
        argp_error(state, "at most %d systems fit side by side", MAX_SYSTEMS);
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

/* A folder with a manifest.csv stands for that. */
static limbus_status read_collection(job *j, collection *data) {
    struct stat about;
    const bool is_folder = stat(j->data, &about) == 0 && S_ISDIR(about.st_mode);
    snprintf(j->manifest, sizeof j->manifest, "%s%s", j->data, is_folder ? "/manifest.csv" : "");
    const bool is_layout = is_folder && stat(j->manifest, &about) != 0;
    if (is_layout ? j->split && strcmp(j->split, "all") != 0 : j->masks != NULL)
        return FAIL(LIMBUS_BAD_ARGUMENT, "%s",
                    is_layout ? "--split needs a manifest" : "a manifest names its own masks, in the column 'mask'");
    TRY(is_layout ? collection_from_folder(j->data, j->masks, data)
                  : collection_from_manifest(j->manifest, j->split, data));
    if (j->evaluation.resolution && !data->has_identities)
        return FAIL(LIMBUS_BAD_ARGUMENT, "--resolution needs the columns 'subject' and 'eye'");
    if (is_layout && !data->has_identities)
        fputs("limbus: nothing is compared, because no path says whose its image is, as S1001L01.jpg, 001/01_L.bmp or "
              "1/left/a.bmp do\n",
              stderr);
    if (data->skipped)
        fprintf(stderr, "limbus: %d images are left out, because their names do not say whose they are\n",
                data->skipped);
    if (data->has_identities && data->sides_unknown)
        fputs("limbus: there is no column 'eye', so all of a subject's images are expected to match\n", stderr);
    if (data->has_identities && !logs_every_pair(&j->evaluation, data))
        fputs("limbus: scores.csv will hold only mated pairs and false matches; --all-scores writes all\n", stderr);
    return LIMBUS_OK;
}

/* Each preset with each model. All are opened first, so that a wrong name is refused before any long run. */
static limbus_status open_systems(job *j) {
    const int models = max_int(j->in.models.count, 1);
    while (j->system_count < count_systems(&j->in)) {
        const char *preset = j->in.presets.names[j->system_count / models];
        const char *model = j->in.models.names[j->system_count % models];
        contender *system = &j->systems[j->system_count++];
        if (preset)
            snprintf(system->name, sizeof system->name, "preset %s%s%s", preset, model ? " with " : "",
                     model ? model : "");
        else
            snprintf(system->name, sizeof system->name, "%s", model ? model : "default");
        inputs chosen = j->in;
        inputs_choose(&chosen, preset, model);
        TRY(matcher_open(&chosen, &system->matcher));
    }
    return LIMBUS_OK;
}

enum { SCORES, IMAGES, RESULTS, REPORT, OUTPUTS };
static const char *const OUTPUT_NAMES[OUTPUTS] = {"scores.csv", "images.csv", "results.json", "report.html"};

/* Outputs are drafts until all are whole, so that an interrupted run leaves an earlier one's intact. */
typedef struct {
    FILE *file;
    char path[PATH_MAX], draft[PATH_MAX + 8];
} output;

static bool is_same_file(const char *a, const char *b) {
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static limbus_status open_outputs(const char *folder, const char *input, output outputs[OUTPUTS]) {
    umask(S_IRWXG | S_IRWXO); /* the report shows eyes, and the scores tell who is who */
    TRY(make_folder(folder));
    for (int i = 0; i < OUTPUTS; i++) {
        output *o = &outputs[i];
        snprintf(o->path, sizeof o->path, "%s/%s", folder, OUTPUT_NAMES[i]);
        if (is_same_file(o->path, input))
            return FAIL(LIMBUS_BAD_ARGUMENT, "%s is the manifest, and would be overwritten; choose another --out",
                        o->path);
        snprintf(o->draft, sizeof o->draft, "%s.part", o->path);
        o->file = fopen(o->draft, "we");
        if (!o->file)
            return FAIL(LIMBUS_FILE_ERROR, "cannot write %s: %s", o->path, strerror(errno));
    }
    return LIMBUS_OK;
}

static limbus_status close_outputs(output outputs[OUTPUTS], limbus_status status) {
    for (output *o = outputs; o < outputs + OUTPUTS && o->file; o++) {
        const bool spoilt = ferror(o->file);
        if ((fclose(o->file) != 0 || spoilt) && !status)
            status = FAIL(LIMBUS_FILE_ERROR, "cannot write %s: %s", o->path, strerror(errno));
    }
    for (output *o = outputs; o < outputs + OUTPUTS && o->draft[0]; o++) {
        if (!status && rename(o->draft, o->path) != 0)
            status = FAIL(LIMBUS_FILE_ERROR, "cannot write %s: %s", o->path, strerror(errno));
        remove(o->draft);
    }
    return status;
}

static void drop_pictures(const json_t *system) {
    const char *kind;
    json_t *cases;
    json_object_foreach(json_object_get(system, "worst"), kind, cases) for (size_t i = 0; i < json_array_size(cases);
                                                                            i++)
        json_object_del(json_array_get(cases, i), "pictures");
}

static void evaluate_all(job *j, const collection *data, const output outputs[OUTPUTS]) {
    evaluation *e = &j->evaluation;
    e->scores = outputs[SCORES].file;
    e->images = outputs[IMAGES].file;
    evaluation_start(e);
    json_t *systems = json_array();
    for (const contender *system = j->systems; system < j->systems + j->system_count; system++)
        json_array_append_new(systems, evaluate_system(e, data, &system->matcher, system->name));
    json_t *results = json_pack("{s:i, s:s, s:o, s:i, s:i, s:i, s:b, s:o}", "format", 1, "version", limbus_version(),
                                "data", json_text(data->source), "images", data->count, "people", people_in(data),
                                "resamples", e->resamples, "all_scores", logs_every_pair(e, data), "systems", systems);
    write_report(results, outputs[REPORT].file);
    for (size_t i = 0; i < json_array_size(systems); i++)
        drop_pictures(json_array_get(systems, i));
    json_dumpf(results, outputs[RESULTS].file, JSON_REAL_PRECISION(12));
    fputc('\n', outputs[RESULTS].file);
    if (j->in.json)
        print_json(json_incref(results));
    else
        write_table(results, stdout);
    json_decref(results);
}

int command_eval(int argc, char **argv) {
    static const struct argp PARSER = {
        .options = OPTIONS,
        .parser = parse_option,
        .args_doc = "MANIFEST.csv|FOLDER",
        .doc = "Measure segmentation and recognition on labelled images, and write a report. A folder is laid out as "
               "CASIA, IITD or MMU are. Repeat --model or --preset to set several side by side; 'default' is Limbus's "
               "own.\vExit status: 2 after any error, also if a file could not be read; else 0.",
        .children = INPUT_OPTIONS};
    job j = {.in = inputs_new(), .out = "evaluation", .evaluation = {.resamples = 500, .pictures = true}};
    j.in.side_by_side = true;
    argp_parse(&PARSER, argc, argv, 0, NULL, &j);
    collection data = {0};
    output outputs[OUTPUTS] = {0};
    limbus_status status = read_collection(&j, &data);
    if (!status)
        status = open_systems(&j);
    if (!status)
        status = open_outputs(j.out, j.manifest, outputs);
    if (!status)
        evaluate_all(&j, &data, outputs);
    status = close_outputs(outputs, status);
    if (status)
        report_error(NULL);
    else
        fprintf(stderr, "The report is %s\n", outputs[REPORT].path);
    for (int i = 0; i < j.system_count; i++)
        matcher_close(&j.systems[i].matcher);
    collection_free(&data);
    inputs_free(&j.in);
    return status || j.evaluation.unreadable ? EXIT_ERROR : EXIT_OK;
}
