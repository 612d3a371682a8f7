/* Who is to be enrolled, and from which files: gathered from arguments, folders and manifests. */
#pragma once

#include "limbus/limbus.h"

typedef struct {
    char *name, *path; /* the name is "" where the source gives none */
    limbus_side side;
    int order; /* of its adding; after roll_sort, of its person's first file */
    int own_order;
} roll_entry;

typedef struct {
    roll_entry *entries;
    int count;
} roll;

/* "left", "R" and the like; else unknown. */
limbus_side side_named(const char *text);

void roll_add(roll *r, const char *name, const char *path, limbus_side side);
/* A manifest, or a folder that holds a folder for each person. */
limbus_status roll_add_source(roll *r, char *path);
/* Puts each person's files together, and otherwise keeps the order. */
void roll_sort(roll *r);
void roll_free(roll *r);
