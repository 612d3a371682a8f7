/* One system's whole evaluation. docs/evaluation.md describes the result. */
#pragma once

#include "lab/eval/groups.h"

typedef struct {
    int resamples;
    bool resolution, pictures, all_scores;
    FILE *scores, *images; /* CSV, whose headers evaluation_start writes */
    int unreadable;        /* files, once a system has run */
    bool has_run;
} evaluation;

/* Beyond this many, the raw scores hold only mated pairs and false matches, unless `all_scores`. */
enum { MOST_LOGGED_PAIRS = 5000000 };

void evaluation_start(const evaluation *e);
bool logs_every_pair(const evaluation *e, const collection *data);

json_t *evaluate_system(evaluation *e, const collection *data, const matcher *m, const char *name);
