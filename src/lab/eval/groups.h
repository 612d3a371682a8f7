/* Comparing all pairs of a trial, and tallying them for the whole collection and for each sensor and pairing. */
#pragma once

#include "lab/eval/scores.h"
#include "lab/eval/trial.h"

enum { ALL_SENSORS = -1, ACROSS_SENSORS = -2 };
typedef enum { ANY_STAGES, BEFORE_BEFORE, AFTER_AFTER, BEFORE_AFTER, PAIRINGS } pairing;

/* An image's part in a group. For identification, each eye's first image is enrolled and its others are probes. */
typedef struct {
    bool belongs, is_enrolled;
    int mate_level;      /* of a probe: against its own eye's enrolled image; else -1 */
    int closer;          /* other people's enrolled images that are at least as near as that */
    int mated, rejected; /* pairs with later images, and those of them that did not match */
} member;

typedef struct {
    int sensor;
    pairing pairing;
    member *members; /* for each image of the collection */
    score_set mated, others;
    double false_matches;
} group;

typedef struct {
    group *groups; /* the first is the whole collection */
    int count;
} group_list;

/* Where the raw scores go. */
typedef struct {
    FILE *file;         /* or NULL */
    const char *system; /* a CSV cell */
    bool every_pair;    /* else only mated pairs and false matches */
} score_log;

#define SCORE_LOG_HEADER "system,a,b,mated,distance,decision\n"

/* Pairs of one person's two eyes are left out. Unless `split`, there is only the first group. */
group_list tally_groups(const trial *t, bool split, score_log log);
void group_list_free(group_list *list);
