/* What the commands that read images share: the engine's options, and the list of images. */
#pragma once

#include "cli/common/command.h"
#include "limbus/capture.h"

typedef struct {
    limbus_settings settings;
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

void parse_least_radius(struct argp_state *state, const char *text, inputs *in);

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
/* Called for each input in order, one at a time, on the thread that worked on it. Owns `result`. */
typedef void batch_report(void *context, int index, limbus_status status, json_t *result);

/* Runs over all inputs on all cores. */
void run_batch(const inputs *in, const limbus_engine *engine, batch_work *work, batch_report *report, void *context);

/* The exit status after one more input: an error outranks an image that was merely unusable. */
static inline int worse_exit(int so_far, limbus_status status) {
    if (!status || so_far == EXIT_ERROR)
        return so_far;
    return status >= LIMBUS_NO_IRIS ? EXIT_UNDECIDED : EXIT_ERROR;
}
