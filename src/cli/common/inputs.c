#include "cli/common/inputs.h"

#include <fts.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/maths.h"
#include "base/status.h"

enum {
    KEY_MODEL = 256,
    KEY_MODEL_INPUT,
    KEY_PRESET,
    KEY_CIRCLES,
    KEY_MODEL_SET,
    KEY_FINDER,
    KEY_LOCATOR,
    KEY_ENCODER,
    KEY_DEVICE,
    KEY_ISA,
    KEY_FLOAT,
    KEY_THREADS,
    KEY_JSON
};

static const struct argp_option OPTIONS[] = {
    {"json", KEY_JSON, 0, 0, "Print one JSON object a line", 0},
    {"model", KEY_MODEL, "NAME|FILE", 0, "The segmenter: segdensenet, densenet10, ccnet, unet-xxs or an ONNX file", 1},
    {"model-input", KEY_MODEL_INPUT, "SCALE", 0,
     "The input of a segmenter or finder from a file: standard (default), unit, signed, bytes or imagenet", 1},
    {"preset", KEY_PRESET, "NAME", 0, "A paper's whole pipeline, by the name of its segmenter", 1},
    {"circles", KEY_CIRCLES, "METHOD", 0, "Find the circles in the mask by: mass, lms, hough or mixed", 1},
    {"finder", KEY_FINDER, "NAME|FILE", 0, "The eye finder: ccnet, unet-xxs or an ONNX file", 1},
    {"locator", KEY_LOCATOR, "NAME|FILE", 0, "The locator: an ONNX file", 1},
    {"encoder", KEY_ENCODER, "NAME|FILE", 0, "The encoder: ica or an ONNX file", 1},
    {"model-set", KEY_MODEL_SET, "SET", 0, "The built-in models to start from: research or open", 1},
    {"device", KEY_DEVICE, "cpu|cuda", 0, "Where to compute (default: cpu)", 2},
    {"isa", KEY_ISA, "NAME", 0, "Kernels: scalar, vector, dotprod, avx2 or avx512 (default: the best here)", 2},
    {"float", KEY_FLOAT, 0, 0, "Run the networks in float, not in 8 bits: slower, and exactly as trained", 2},
    {"threads", KEY_THREADS, "N", 0, "Threads to use (default: all cores)", 2},
    {0},
};

typedef struct {
    const char *segmenter, *finder, *circles;
} preset;

static const preset PRESETS[] = {
    {"segdensenet", NULL, "mixed"},
    {"densenet10", "unet-xxs", "mass"},
    {"ccnet", "unet-xxs", "mixed"},
    {"unet-xxs", "unet-xxs", "mixed"},
};

static const preset *preset_named(const char *name) {
    for (int i = 0; name && i < COUNT(PRESETS); i++)
        if (strcmp(name, PRESETS[i].segmenter) == 0)
            return &PRESETS[i];
    return NULL;
}

void inputs_choose(inputs *in, const char *preset_name, const char *model) {
    const preset *p = preset_named(preset_name);
    limbus_settings *s = &in->settings;
    s->segmenter = model ? model : s->segmenter;
    if (!p)
        return;
    s->segmenter = s->segmenter ? s->segmenter : p->segmenter;
    s->finder = s->finder ? s->finder : p->finder;
    s->circles = s->circles ? s->circles : p->circles;
    s->encoder = s->encoder ? s->encoder : "ica";
    in->classic = true;
}

static void add_choice(struct argp_state *state, choices *c, const char *name) {
    if (c->count == MAX_CHOICES)
        argp_error(state, "give at most %d models or presets", MAX_CHOICES);
    else
        c->names[c->count++] = name;
}

static const char *last_of(const choices *c) {
    return c->count ? c->names[c->count - 1] : NULL;
}

static void add_path(inputs *in, const char *path) {
    if ((in->count & (in->count - 1)) == 0) /* doubles at each power of two */
        in->paths = or_exit(reallocarray(in->paths, 2 * (size_t)in->count + 1, sizeof *in->paths));
    in->paths[in->count++] = or_exit(strdup(path));
}

static bool has_image_ending(const char *name) {
    static const char *const ENDINGS[] = {".png", ".jpg", ".jpeg", ".jp2", ".j2k",  ".bmp", ".tif", ".tiff",
                                          ".pgm", ".ppm", ".pbm",  ".pnm", ".webp", ".iso", ".iir"};
    const char *ending = strrchr(name, '.');
    for (int i = 0; ending && i < COUNT(ENDINGS); i++)
        if (strcasecmp(ending, ENDINGS[i]) == 0)
            return true;
    return false;
}

static int by_name(const FTSENT **a, const FTSENT **b) {
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* A folder that cannot be read is kept as an input, so that it is reported in its turn. */
void inputs_add_folder(inputs *in, char *folder) {
    const int before = in->count;
    FTS *walk = fts_open((char *[]){folder, NULL}, FTS_LOGICAL | FTS_NOCHDIR, by_name);
    for (FTSENT *entry; walk && (entry = fts_read(walk));) {
        const bool is_file = entry->fts_info == FTS_F || entry->fts_info == FTS_SLNONE;
        if (entry->fts_level > 0 && entry->fts_name[0] == '.')
            fts_set(walk, entry, FTS_SKIP);
        else if (entry->fts_info == FTS_DNR || (is_file && has_image_ending(entry->fts_name)))
            add_path(in, entry->fts_path);
    }
    if (walk)
        fts_close(walk);
    if (in->count == before)
        add_path(in, folder);
}

static error_t parse_option(int key, char *text, struct argp_state *state) {
    inputs *in = state->input;
    struct stat about;
    switch (key) {
    case KEY_JSON:
        in->json = true;
        break;
    case KEY_MODEL:
        add_choice(state, &in->models, text);
        break;
    case KEY_PRESET:
        if (!preset_named(text) && strcmp(text, "default") != 0)
            argp_error(state, "there is no preset '%s'; choose segdensenet, densenet10, ccnet, unet-xxs or default",
                       text);
        add_choice(state, &in->presets, text);
        break;
    case KEY_MODEL_INPUT:
        in->settings.model_input = text;
        break;
    case KEY_CIRCLES:
        in->settings.circles = text;
        break;
    case KEY_FINDER:
        in->settings.finder = text;
        break;
    case KEY_LOCATOR:
        in->settings.locator = text;
        break;
    case KEY_ENCODER:
        in->settings.encoder = text;
        break;
    case KEY_MODEL_SET:
        in->settings.model_set = text;
        break;
    case KEY_ISA:
        in->settings.instruction_set = text;
        break;
    case KEY_FLOAT:
        in->settings.float_networks = true;
        break;
    case KEY_THREADS:
        omp_set_num_threads(parse_integer(state, text, 1, MAX_THREADS));
        break;
    case KEY_DEVICE:
        in->settings.device = text;
        break;
    case ARGP_KEY_END:
        if (!in->side_by_side)
            inputs_choose(in, last_of(&in->presets), last_of(&in->models));
        break;
    case ARGP_KEY_ARG:
        if (stat(text, &about) == 0 && S_ISDIR(about.st_mode))
            inputs_add_folder(in, text);
        else
            add_path(in, text);
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static const struct argp PARSER = {.options = OPTIONS, .parser = parse_option};
const struct argp_child INPUT_OPTIONS[] = {{.argp = &PARSER}, {0}};

void parse_least_radius(struct argp_state *state, const char *text, inputs *in) {
    in->settings.least_iris_radius = (float)parse_number(state, text, 0, LIMBUS_MAX_IMAGE_SIDE);
}

void parse_threshold(struct argp_state *state, const char *text, inputs *in) {
    in->settings.threshold = (float)parse_number(state, text, 0, 0.5);
    in->threshold_given = true;
}

inputs inputs_new(void) {
    return (inputs){.settings = limbus_default_settings()};
}

void inputs_free(inputs *in) {
    for (int i = 0; i < in->count; i++)
        free(in->paths[i]);
    free(in->paths);
}

json_t *error_json(limbus_status status, const char *message) {
    return json_pack("{s:s, s:o}", "code", limbus_status_code(status), "message", json_text(message));
}

limbus_status assess_image(limbus_workspace *workspace, const limbus_image *image, limbus_irises *found,
                           limbus_quality qualities[2]) {
    TRY(limbus_segment(workspace, image, found));
    for (int i = 0; i < found->count; i++)
        TRY(limbus_assess(workspace, image, &found->irises[i], &qualities[i]));
    return LIMBUS_OK;
}

const char *side_name(limbus_side side) {
    return side == LIMBUS_RIGHT ? "right" : side == LIMBUS_LEFT ? "left" : NULL;
}

json_t *result_of_eyes(const char *path, json_t *eyes) {
    json_t *result = json_pack("{s:o*}", "image", path ? json_text(path) : NULL);
    json_object_update(result, json_array_get(eyes, 0));
    if (json_object_get(result, "side"))
        json_object_set(result, "eyes", eyes);
    json_decref(eyes);
    return result;
}

void report_failure(const inputs *in, const char *path, limbus_status status) {
    if (in->json)
        print_json(json_pack("{s:o, s:o}", "image", json_text(path), "error", error_json(status, limbus_last_error())));
    else
        report_error(path);
}

void report_eyes(const inputs *in, int index, limbus_status status, json_t *result, void (*print_eye)(json_t *)) {
    if (status) {
        report_failure(in, in->paths[index], status);
    } else if (in->json) {
        print_json(json_incref(result));
    } else {
        json_t *eyes = json_object_get(result, "eyes");
        for (size_t i = 0; i < (eyes ? json_array_size(eyes) : 1); i++) {
            json_t *eye = eyes ? json_array_get(eyes, i) : result;
            fputs(in->paths[index], stdout);
            if (eyes)
                printf("  %s", json_string_value(json_object_get(eye, "side")));
            print_eye(eye);
            putchar('\n');
        }
    }
    json_decref(result);
}

int batch_threads(const inputs *in) {
    const bool waits_for_gpu = in->settings.device && strcmp(in->settings.device, "cuda") == 0;
    return (waits_for_gpu ? 4 : 1) * omp_get_max_threads();
}

/* An input that waits for those before it to be reported. Its thread does not wait, but takes the next. */
typedef struct {
    char *last_error; /* NULL until the work is done */
    limbus_status status;
    json_t *result;
} finished_input;

void run_batch(const inputs *in, const limbus_engine *engine, batch_work *work, batch_report *report, void *context) {
    const bool show_progress = isatty(STDERR_FILENO) && !isatty(STDOUT_FILENO);
    progress_bar bar = {0};
    finished_input *finished = or_exit(calloc(in->count + 1, sizeof *finished));
    int reported = 0;
    json_object_seed(0); /* Jansson's first use must not race */
    /* For one pair, a second thread and its workspace cost more than they save. */
#pragma omp parallel num_threads(in->count <= 2 ? 1 : min_int(in->count, batch_threads(in)))
    {
        limbus_workspace *workspace = NULL;
#pragma omp for schedule(dynamic)
        for (int i = 0; i < in->count; i++) {
            json_t *result = NULL;
            limbus_status status = workspace ? LIMBUS_OK : limbus_workspace_open(engine, &workspace);
            if (!status)
                status = work(context, workspace, i, &result);
#pragma omp critical(batch_report)
            {
                finished[i] = (finished_input){or_exit(strdup(limbus_last_error())), status, result};
                for (; finished[reported].last_error; reported++) {
                    set_last_error("%s", finished[reported].last_error);
                    free(finished[reported].last_error);
                    report(context, reported, finished[reported].status, finished[reported].result);
                    if (show_progress)
                        progress_show(&bar, reported + 1, in->count, "");
                }
            }
        }
        limbus_workspace_close(workspace);
    }
    free(finished);
}
