/* What the commands that read images share: the engine's options, and the list of images. */
#pragma once

#include "cli/command.h"

typedef struct {
    limbus_settings settings;
    char **paths; /* with folders replaced by the images in them */
    int count;
    bool json;
} inputs;

/* A child parser, whose input is an `inputs` from inputs_new. It takes the arguments too. */
extern const struct argp_child INPUT_OPTIONS[];

inputs inputs_new(void);
void inputs_free(inputs *in);

/* {"code", "message"} */
json_t *error_json(limbus_status status, const char *message);

limbus_status make_template(limbus_workspace *workspace, const limbus_image *image, limbus_template *result);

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
