/* The options that name a gallery, for every command that uses one. */
#pragma once

#include "cli/common/command.h"
#include "limbus/gallery.h"

typedef struct {
    const char *location;
    limbus_gallery_settings settings;
    bool optional; /* else parsing fails without a location */
    progress_bar bar;
} gallery_options;

/* Its input is a gallery_options from gallery_options_new. */
extern const struct argp GALLERY_PARSER;
/* Child parsers: the first takes `inputs`, the second `gallery_options`. */
const struct argp_child *inputs_and_gallery_options(void);

gallery_options gallery_options_new(void);

/* Opens the gallery with a progress bar, and tells the user to back up a new key. `options` must outlive it. */
limbus_status gallery_options_open(gallery_options *options, const limbus_engine *engine, limbus_gallery **gallery);
/* Stores the audit log and closes the gallery, which may be NULL. Returns `exit_status`, or EXIT_ERROR if that fails.
 */
int gallery_finish(limbus_gallery *gallery, int exit_status);
