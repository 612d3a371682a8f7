/* What `compare` and `eval` keep of an image: templates or, for the papers' pipelines, classic codes. */
#pragma once

#include "cli/common/inputs.h"
#include "iris/classic.h"

typedef struct {
    limbus_sample sample;  /* its count is 0 if there was no iris */
    classic_code *classic; /* as many, in place of the templates */
} specimen;

/* An engine, and the way to compare. */
typedef struct {
    limbus_engine *engine;
    bool classic;
    float threshold;
    const char *device;
} matcher;

/* Release it with matcher_close, also after a failure. */
limbus_status matcher_open(const inputs *in, matcher *m);
void matcher_close(matcher *m);

/* Release it with specimen_free, also after a failure. */
limbus_status specimen_make(const matcher *m, limbus_workspace *workspace, const limbus_image *image,
                            const limbus_irises *found, specimen *s);
void specimen_free(specimen *s);
/* LIMBUS_OK, or why none of its eyes can decide a comparison. */
limbus_status specimen_check(const specimen *s);

/* Returns whether there is a distance. */
bool compare_specimens(const matcher *m, const specimen *a, const specimen *b, limbus_comparison *comparison);

/* Distances are printed, and rates measured, in steps of 0.00001. */
enum { DISTANCE_STEPS = 100000 };

static inline int distance_in_steps(float distance) {
    return (int)(distance * DISTANCE_STEPS + 0.5f);
}
