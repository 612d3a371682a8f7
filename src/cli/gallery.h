/* What the actions of `limbus gallery` share. */
#pragma once

#include "cli/common/gallery_options.h"
#include "cli/common/inputs.h"

typedef struct {
    inputs in;
    gallery_options options;
    char **words; /* after the action's name */
    int word_count;
    int64_t id;         /* from --id; else 0 */
    const char *format; /* from --format; else NULL */
    limbus_engine *engine;
    limbus_gallery *gallery;
} gallery_job;

typedef limbus_status gallery_action(gallery_job *j);

/* Calls `visit` for everyone whose name holds `containing`, which may be NULL. */
typedef limbus_status person_visitor(gallery_job *j, const limbus_person *person, void *context);
limbus_status visit_people(gallery_job *j, const char *containing, person_visitor *visit, void *context);

gallery_action list_people, show_person, delete_people, print_log, export_people;
