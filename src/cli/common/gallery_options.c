#include "cli/common/gallery_options.h"

#include <limits.h>
#include <stdlib.h>

#include "base/status.h"
#include "cli/common/inputs.h"

enum { KEY_GALLERY = 512, KEY_KEY_FILE, KEY_RATE, KEY_NO_CROPS };

static const struct argp_option OPTIONS[] = {
    {"gallery", KEY_GALLERY, "FILE|URL", 0, "A file, or postgresql://USER@HOST/DATABASE (default: $LIMBUS_GALLERY)", 0},
    {"key", KEY_KEY_FILE, "FILE", 0, "Its key (default: $LIMBUS_KEY_FILE, or the one in ~/.config/limbus/keys)", 0},
    {"false-positive-rate", KEY_RATE, "RATE", 0, "The share of strangers that a search may match (default 1e-4)", 0},
    {"no-crops", KEY_NO_CROPS, 0, 0, "Keep no iris images; a new encoder will then need everyone to enrol again", 0},
    {0},
};

static error_t parse_option(int key, char *text, struct argp_state *state) {
    gallery_options *o = state->input;
    if (key == KEY_GALLERY)
        o->location = text;
    else if (key == KEY_KEY_FILE)
        o->settings.key_file = text;
    else if (key == KEY_RATE)
        o->settings.false_positive_rate = parse_number(state, text, 1e-15, 1);
    else if (key == KEY_NO_CROPS)
        o->settings.keep_crops = false;
    else if (key == ARGP_KEY_END && !o->location && !o->optional)
        argp_error(state, "name the gallery with --gallery");
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

const struct argp GALLERY_PARSER = {.options = OPTIONS, .parser = parse_option};

const struct argp_child *inputs_and_gallery_options(void) {
    static struct argp_child children[] = {{0}, {.argp = &GALLERY_PARSER}, {0}};
    children[0] = INPUT_OPTIONS[0];
    return children;
}

gallery_options gallery_options_new(void) {
    const char *location = getenv("LIMBUS_GALLERY");
    return (gallery_options){.location = location && location[0] ? location : NULL,
                             .settings = limbus_gallery_default_settings()};
}

static void show_progress(void *context, int64_t done, int64_t total) {
    progress_bar *bar = context;
    const int64_t step = total / INT_MAX + 1;
    progress_show(bar, (int)(done / step), (int)(total / step), "");
    if (done == total)
        *bar = (progress_bar){0};
}

limbus_status gallery_options_open(gallery_options *o, const limbus_engine *engine, limbus_gallery **gallery) {
    o->settings.progress = show_progress;
    o->settings.progress_context = &o->bar;
    TRY(limbus_gallery_open(engine, o->location, &o->settings, gallery));
    const limbus_gallery_info info = limbus_gallery_describe(*gallery);
    if (info.key_is_new)
        fprintf(stderr,
                "limbus: made a new gallery, and its key %s\n"
                "limbus: back up that key, apart from the gallery: without it, nothing in the gallery can be read\n",
                info.key_file);
    return LIMBUS_OK;
}

int gallery_finish(limbus_gallery *gallery, int exit_status) {
    if (gallery && limbus_gallery_flush(gallery))
        exit_status = report_error("cannot write the audit log");
    limbus_gallery_close(gallery);
    return exit_status;
}
