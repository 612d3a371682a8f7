/* Lets a long search that was killed go on where it was. The checkpoint holds how far it had come and all that it had
 * printed, encrypted. It serves only the same job on the same revision of the gallery. */
#pragma once

#include "cli/cluster.h"

#define CHECKPOINT_OPTION                                                                                              \
    { "checkpoint", 'c', "FILE", 0, "Where a killed run resumes from (default: in ~/.cache/limbus)", 0 }

typedef struct {
    int64_t revision, done;
    float threshold;
    int32_t exit_status;
} resume_point;

typedef struct {
    const char *named; /* by the user, or NULL */
    resume_point point;
    FILE *output; /* rank 0 prints its results here */

    /* Private. */
    const cluster *cluster;
    char path[PATH_MAX];
    uint64_t job;
    text_buffer text;
    size_t printed;
    double next_save;
} resumable;

/* Sets `point` on every rank, from the checkpoint if there is one. `in` tells one job from another. */
limbus_status resumable_begin(resumable *r, cluster *c, const char *command_name, const inputs *in);
/* After `point` has moved on: prints the new output, and now and then saves. */
void resumable_advance(resumable *r);
/* A finished job's checkpoint is removed. */
void resumable_end(resumable *r, bool finished);
