#include "lab/eval/mask_files.h"

#include <string.h>

#include "cli/common/inputs.h"

static const char *const MASK_FOLDERS[] = {"masks/", "mask/", "labels/", "annotations/", "gt/", NULL};
static const char *const IMAGE_FOLDERS[] = {"images/", "image/", NULL};
static const char *const MASK_PREFIXES[] = {"OperatorA_", NULL}; /* IRISSEG's */
static const char *const MASK_SUFFIXES[] = {"_mask", "-mask", ".mask", "_gt", "_seg", NULL};

const char *path_below(const char *folder, const char *path) {
    path += strlen(folder);
    return path + strspn(path, "/");
}

void without_ending(const char *path, char stem[PATH_MAX]) {
    snprintf(stem, PATH_MAX, "%s", path);
    char *dot = strrchr(stem, '.');
    if (dot && !strchr(dot, '/'))
        *dot = '\0';
}

/* Takes any of `words` off the start of each part of the path. Returns whether there was one. */
static bool drop_starts(char *path, const char *const *words) {
    bool dropped = false;
    for (; *words; words++)
        for (char *at = path; (at = strcasestr(at, *words));)
            if (at == path || at[-1] == '/') {
                memmove(at, at + strlen(*words), strlen(at + strlen(*words)) + 1);
                dropped = true;
            } else {
                at++;
            }
    return dropped;
}

/* What an image's path and its mask's have in common. Returns whether the path is a mask's. */
static bool common_stem(const char *path, char stem[PATH_MAX]) {
    without_ending(path, stem);
    drop_starts(stem, IMAGE_FOLDERS);
    bool is_mask = drop_starts(stem, MASK_FOLDERS);
    is_mask |= drop_starts(stem, MASK_PREFIXES);
    for (const char *const *suffix = MASK_SUFFIXES; *suffix; suffix++)
        if (strlen(stem) > strlen(*suffix) && strcasecmp(stem + strlen(stem) - strlen(*suffix), *suffix) == 0) {
            stem[strlen(stem) - strlen(*suffix)] = '\0';
            return true;
        }
    return is_mask;
}

bool is_mask_path(const char *path) {
    char stem[PATH_MAX];
    return common_stem(path, stem);
}

static const char *file_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* A name that comes twice stands for nothing. */
static void note_name(json_t *names, const char *name, int index) {
    json_object_set_new_nocheck(names, name, json_object_get(names, name) ? json_null() : json_integer(index));
}

int attach_masks(collection *c, const char *folder, bool mixed) {
    inputs files = inputs_new();
    inputs_add_folder(&files, (char *)folder);
    json_t *by_path = json_object(), *by_name = json_object(), *image_names = json_object();
    char stem[PATH_MAX];
    for (int i = 0; i < files.count; i++)
        if (common_stem(path_below(folder, files.paths[i]), stem) || !mixed) {
            json_object_set_new_nocheck(by_path, stem, json_integer(i));
            note_name(by_name, file_name(stem), i);
        }
    for (int i = 0; i < c->count; i++) {
        common_stem(c->items[i].name, stem);
        note_name(image_names, file_name(stem), i);
    }
    int attached = 0;
    for (item *it = c->items; it < c->items + c->count; it++) {
        common_stem(it->name, stem);
        const json_t *index = json_object_get(by_path, stem);
        if (!index && json_is_integer(json_object_get(image_names, file_name(stem))))
            index = json_object_get(by_name, file_name(stem));
        if (json_is_integer(index)) {
            it->mask = or_exit(strdup(files.paths[json_integer_value(index)]));
            attached++;
        }
    }
    json_decref(by_path);
    json_decref(by_name);
    json_decref(image_names);
    inputs_free(&files);
    return attached;
}
