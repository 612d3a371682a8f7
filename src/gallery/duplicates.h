/* De-duplication in steps, which may be spread over shares of the gallery, and resumed. */
#pragma once

#include "limbus/gallery.h"

typedef struct {
    int64_t lower, higher; /* people's ids */
    float distance;
    int32_t reserved;
} duplicate;

typedef struct {
    duplicate *pairs; /* release with free */
    size_t count;
} duplicate_list;

/* The highest id that anyone has had. */
int64_t last_person(limbus_gallery *g);

/* Appends the pairs whose lower id is above `after` and at most `until`, and whose higher is in this share. */
limbus_status find_duplicates(limbus_gallery *g, int64_t after, int64_t until, float threshold, duplicate_list *found);

/* Sorts the pairs, and reports those whose people are still there. */
limbus_status report_duplicates(limbus_gallery *g, duplicate_list found, float threshold,
                                limbus_duplicate_found *report, void *context);
