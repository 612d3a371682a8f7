/* What the commands that read images share: the engine's options, and the list of images. */
#pragma once

#include "cli/common/command.h"
#include "limbus/capture.h"

enum { MAX_CHOICES = 8 };

/* The values of an option that may be repeated. */
typedef struct {
    const char *names[MAX_CHOICES];
    int count;
} choices;

typedef struct {
    limbus_settings settings;
    bool classic, threshold_given; /* see specimen.h */
    /* Parsing ends by putting the last of each into the settings, unless the command runs them `side_by_side`. */
    choices presets, models;
    bool side_by_side;
    char **paths; /* with folders replaced by the images in them */
    int count;
    bool json;
} inputs;

/* A child parser, whose input is an `inputs` from inputs_new. It takes the arguments too. */
extern const struct argp_child INPUT_OPTIONS[];

/* Options that several commands take, and each parses. */
#define LEAST_RADIUS_OPTION                                                                                            \
    { "least-radius", 'r', "PX", 0, "The least iris radius that is fit to enrol (default 45)", 0 }
#define CAMERA_OPTION                                                                                                  \
    { "camera", 'c', "SOURCE", 0, "pi, jetson, a device such as /dev/video0, or a GStreamer pipeline", 0 }
#define THRESHOLD_OPTION                                                                                               \
    { "threshold", 't', "DISTANCE", 0, "Distances up to this match (default: for 1 false match in a million)", 0 }
#define CLASSIC_OPTION                                                                                                 \
    { "classic", 'k', 0, 0, "Use the full 7x64x512 BSIF code and its plain matcher, as every preset does", 0 }

void parse_least_radius(struct argp_state *state, const char *text, inputs *in);
void parse_threshold(struct argp_state *state, const char *text, inputs *in);

/* Sets the segmenter, then fills from a preset what no option has set. Either may be NULL. */
void inputs_choose(inputs *in, const char *preset_name, const char *model);
/* Adds the images in and below a folder, in order of name; or the folder itself, if there are none. */
void inputs_add_folder(inputs *in, char *folder);

inputs inputs_new(void);
void inputs_free(inputs *in);

/* {"code", "message"} */
json_t *error_json(limbus_status status, const char *message);

/* Reports the last error as the result for one input. */
void report_failure(const inputs *in, const char *path, limbus_status status);

/* Segments an image, and assesses each iris. */
limbus_status assess_image(limbus_workspace *workspace, const limbus_image *image, limbus_irises *found,
                           limbus_quality qualities[2]);

/* NULL if unknown. */
const char *side_name(limbus_side side);
/* Takes a list with an object for each iris, the better first. Its fields become the result's; of a face, the whole
 * list is in "eyes" too. `path` may be NULL. */
json_t *result_of_eyes(const char *path, json_t *eyes);

/* Prints such a result, or its failure: as JSON, or as a line for each eye that `print_eye` ends. Releases it. */
void report_eyes(const inputs *in, int index, limbus_status status, json_t *result, void (*print_eye)(json_t *));

/* Works on one input, on any thread. May leave a result for `report`. */
typedef limbus_status batch_work(void *context, limbus_workspace *workspace, int index, json_t **result);
/* Called for each input in order, one at a time, with limbus_last_error as its work left it. Owns `result`. */
typedef void batch_report(void *context, int index, limbus_status status, json_t *result);

/* As many as keep the cores busy: several for each, where most of them wait for a GPU. */
int batch_threads(const inputs *in);

/* Runs over all inputs on all cores. */
void run_batch(const inputs *in, const limbus_engine *engine, batch_work *work, batch_report *report, void *context);

/* The exit status after one more input: an error outranks an image that was merely unusable. */
static inline int worse_exit(int so_far, limbus_status status) {
    if (!status || so_far == EXIT_ERROR)
        return so_far;
    return status >= LIMBUS_NO_IRIS ? EXIT_UNDECIDED : EXIT_ERROR;
}
