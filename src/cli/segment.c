#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/status.h"
#include "cli/blocks.h"
#include "cli/common/results.h"
#include "cli/mask_file.h"
#include "draw/overlay.h"
#include "image/image.h"

enum { LONGEST_STEM = 200 };

typedef struct {
    inputs in;
    const char *masks, *overlays, *blocks;
    block_maps block_maps;
    bool contours;
    json_t *stems; /* for each input, a name that no other has */
    int exit_status;
} job;

static const struct argp_option OPTIONS[] = {
    {"masks", 'm', "DIR", 0, "Write NAME.mask.png: 255 usable iris, 128 iris under a lash or glint, 0 the rest", 0},
    {"overlay", 'o', "DIR", 0, "Write NAME.overlay.png: the boundaries, the mask and the unwrapped iris", 0},
    {"blocks", 'b', "DIR", 0, "Write NAME.blocks.png: the map of each of SegDenseNet's four dense blocks", 0},
    {"contours", 'c', 0, 0, "With --json, give each boundary's 64 points too", 0},
    {0},
};

static error_t parse_option(int key, char *text, struct argp_state *state) {
    job *j = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &j->in;
    else if (key == 'm')
        j->masks = text;
    else if (key == 'o')
        j->overlays = text;
    else if (key == 'b')
        j->blocks = text;
    else if (key == 'c')
        j->contours = true;
    else if (key == ARGP_KEY_END && j->in.count == 0)
        argp_error(state, "give at least one image or folder");
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

/* File names without their endings; a name that is taken, in any letter case, gets -2, -3 and so on. */
static json_t *unique_stems(const inputs *in) {
    json_t *stems = json_array(), *uses = json_object();
    for (int i = 0; i < in->count; i++) {
        const char *slash = strrchr(in->paths[i], '/'), *name = slash ? slash + 1 : in->paths[i];
        const char *dot = strrchr(name, '.');
        const int size = min_int((int)(dot && dot > name ? (size_t)(dot - name) : strlen(name)), LONGEST_STEM);
        char stem[NAME_MAX], key[NAME_MAX] = {0};
        snprintf(stem, sizeof stem, "%.*s", size, name);
        json_t *first_use = NULL;
        for (;;) {
            for (size_t k = 0; k <= strlen(stem); k++)
                key[k] = (char)tolower((unsigned char)stem[k]);
            json_t *use = json_object_get(uses, key);
            if (!use)
                break;
            first_use = first_use ? first_use : use;
            json_integer_set(first_use, json_integer_value(first_use) + 1);
            snprintf(stem + size, sizeof stem - size, "-%lld", json_integer_value(first_use));
        }
        json_object_set_new_nocheck(uses, key, json_integer(1));
        json_array_append_new(stems, json_string_nocheck(stem));
    }
    json_decref(uses);
    return stems;
}

static const char *picture_path(const job *j, const char *folder, int index, const char *kind, json_t *result,
                                char path[PATH_MAX]) {
    snprintf(path, PATH_MAX, "%s/%s.%s.png", folder, json_string_value(json_array_get(j->stems, index)), kind);
    json_object_set_new(result, kind, json_text(path));
    return path;
}

static limbus_status write_pictures(const job *j, limbus_workspace *workspace, int index, const limbus_image *image,
                                    const limbus_irises *found, json_t *result) {
    char path[PATH_MAX];
    limbus_image mask;
    TRY(image_new(image->width, image->height, &mask));
    limbus_status status = limbus_draw_mask(found, &mask);
    if (!status && j->masks)
        status = mask_write_png(&mask, picture_path(j, j->masks, index, "mask", result, path));
    if (!status && j->overlays)
        status = pix_write_png(draw_overlay(workspace, image, found, &mask),
                               picture_path(j, j->overlays, index, "overlay", result, path));
    if (!status && j->blocks)
        status = write_block_maps(&j->block_maps, workspace, image,
                                  picture_path(j, j->blocks, index, "blocks", result, path));
    limbus_image_free(&mask);
    return status;
}

static limbus_status segment_one(void *context, limbus_workspace *workspace, int index, json_t **result) {
    const job *j = context;
    limbus_image image;
    limbus_irises found;
    TRY(limbus_image_read(j->in.paths[index], &image));
    limbus_status status = limbus_segment(workspace, &image, &found);
    if (!status) {
        *result = result_of_eyes(j->in.paths[index], irises_json(&found, j->contours));
        if (j->stems)
            status = write_pictures(j, workspace, index, &image, &found, *result);
    }
    limbus_image_free(&image);
    return status;
}

static void print_circles(json_t *eye) {
    for (int i = 0; i < 2; i++) {
        const char *name = i ? "iris" : "pupil";
        double x = 0, y = 0, r = 0;
        json_unpack(eye, "{s:{s:F, s:F, s:F}}", name, "x", &x, "y", &y, "r", &r);
        printf("  %s (%.1f, %.1f) r %.1f", name, x, y, r);
    }
}

static void report_one(void *context, int index, limbus_status status, json_t *result) {
    job *j = context;
    j->exit_status = worse_exit(j->exit_status, status);
    report_eyes(&j->in, index, status, result, print_circles);
}

int command_segment(int argc, char **argv) {
    static const struct argp PARSER = {.options = OPTIONS,
                                       .parser = parse_option,
                                       .args_doc = "IMAGE|FOLDER...",
                                       .doc = "Find the pupil, the iris and its usable part in each image.\vExit "
                                              "status: 0 if every image has an iris; 2 after any error; else 3.",
                                       .children = INPUT_OPTIONS};
    job j = {.in = inputs_new()};
    argp_parse(&PARSER, argc, argv, 0, NULL, &j);
    limbus_engine *engine = NULL;
    if (limbus_engine_open(&j.in.settings, &engine) || (j.masks && make_folder(j.masks)) ||
        (j.overlays && make_folder(j.overlays)) ||
        (j.blocks && (block_maps_open(&j.in.settings, &j.block_maps) || make_folder(j.blocks)))) {
        j.exit_status = report_error(NULL);
    } else {
        j.stems = j.masks || j.overlays || j.blocks ? unique_stems(&j.in) : NULL;
        run_batch(&j.in, engine, segment_one, report_one, &j);
    }
    json_decref(j.stems);
    block_maps_close(&j.block_maps);
    limbus_engine_close(engine);
    inputs_free(&j.in);
    return j.exit_status;
}
