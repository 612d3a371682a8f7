/* The public data sets' folders, as they are distributed: who and which eye an image shows is in its path. */
#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "base/maths.h"
#include "base/status.h"
#include "cli/common/inputs.h"
#include "lab/eval/collection.h"

enum { MAX_GROUPS = 5, PART_SIZE = 128 };

typedef struct {
    const char *pattern; /* of the path's end, without the file's ending, in any letter case */
    int subject, side;   /* the groups that hold them; 0 if the layout has no sides */
    const char *sensor;
} layout;

/* The first that fits a path counts. */
static const layout LAYOUTS[] = {
    {"/S1([0-9]{3})([LR])[0-9]{2}$", 1, 2, "CASIA Interval"},
    {"/S2([0-9]{3})([LR])[0-9]{2}$", 1, 2, "CASIA Lamp"},
    {"/S3([0-9]{3})([LR])[0-9]{2}$", 1, 2, "CASIA Twins"},
    {"/S4([0-9]{3})D[0-9]{2}$", 1, 0, "CASIA Distance"},
    {"/S5([0-9]{3})([LR])[0-9]{2}$", 1, 2, "CASIA Thousand"},
    {"/S6([0-9]{3})S[0-9]{2}$", 1, 0, "CASIA Syn"},
    {"/([0-9]{3})_[12]_[1-4]$", 1, 0, "CASIA 1"},                 /* 001/1/001_1_1.bmp */
    {"/([^/]+)/[0-9]+_([LR])$", 1, 2, "IITD"},                    /* 001/01_L.bmp */
    {"/([0-9]{2,3})(0[12])0[1-5]$", 1, 2, "MMU 2"},               /* 010101.bmp */
    {"/([^/]+)/(left|right|L|R)/[^/]+$", 1, 2, "MMU 1 layout"},   /* 1/left/aeval1.bmp */
    {"/([^/_]+)_(left|right|L|R)_[^/]+$", 1, 2, "Limbus layout"}, /* 001_L_01.png */
};

static void without_ending(const char *path, char stem[PATH_MAX]) {
    snprintf(stem, PATH_MAX, "%s", path);
    char *dot = strrchr(stem, '.');
    if (dot && !strchr(dot, '/'))
        *dot = '\0';
}

static const char *below(const char *folder, const char *path) {
    path += strlen(folder);
    return path + strspn(path, "/");
}

static const char *file_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static limbus_status add_image(collection *c, const regex_t *patterns, const char *path) {
    char stem[PATH_MAX], subject[2 * PART_SIZE], side[PART_SIZE] = "";
    without_ending(path, stem);
    for (int i = 0; i < COUNT(LAYOUTS); i++) {
        regmatch_t groups[MAX_GROUPS];
        if (regexec(&patterns[i], stem, MAX_GROUPS, groups, 0) != 0)
            continue;
        const regmatch_t who = groups[LAYOUTS[i].subject], which = groups[LAYOUTS[i].side];
        /* Sets number their people apart. */
        snprintf(subject, sizeof subject, "%s/%.*s", LAYOUTS[i].sensor, who.rm_eo - who.rm_so, stem + who.rm_so);
        if (LAYOUTS[i].side)
            snprintf(side, sizeof side, "%.*s", which.rm_eo - which.rm_so, stem + which.rm_so);
        return collection_add(c, path, strlen(below(c->source, path)), subject, side, LAYOUTS[i].sensor);
    }
    c->skipped++;
    return LIMBUS_OK;
}

/* An image's mask has the same path below its own folder or, failing that, is the only one of its file name. */
static limbus_status attach_masks(collection *c, const char *folder) {
    inputs masks = inputs_new();
    inputs_add_folder(&masks, (char *)folder);
    json_t *by_path = json_object(), *by_name = json_object();
    char stem[PATH_MAX];
    for (int i = 0; i < masks.count; i++) {
        without_ending(below(folder, masks.paths[i]), stem);
        json_object_set_new_nocheck(by_path, stem, json_integer(i));
        json_object_set_new_nocheck(by_name, file_name(stem),
                                    json_object_get(by_name, file_name(stem)) ? json_null() : json_integer(i));
    }
    int attached = 0;
    for (item *it = c->items; it < c->items + c->count; it++) {
        without_ending(it->name, stem);
        const json_t *index = json_object_get(by_path, stem);
        index = index ? index : json_object_get(by_name, file_name(stem));
        if (json_is_integer(index)) {
            it->mask = or_exit(strdup(masks.paths[json_integer_value(index)]));
            attached++;
        }
    }
    json_decref(by_path);
    json_decref(by_name);
    inputs_free(&masks);
    return attached ? LIMBUS_OK : FAIL(LIMBUS_BAD_ARGUMENT, "%s holds no mask that is named as an image is", folder);
}

static bool is_in_mask_folder(const char *name) {
    return strncasecmp(name, "masks/", strlen("masks/")) == 0 || strcasestr(name, "/masks/");
}

limbus_status collection_from_folder(const char *folder, const char *masks, collection *c) {
    *c = collection_new(folder);
    c->has_identities = true;
    inputs images = inputs_new();
    inputs_add_folder(&images, (char *)folder);
    regex_t patterns[COUNT(LAYOUTS)];
    for (int i = 0; i < COUNT(LAYOUTS); i++)
        or_exit(regcomp(&patterns[i], LAYOUTS[i].pattern, REG_EXTENDED | REG_ICASE) == 0 ? patterns : NULL);
    limbus_status status = LIMBUS_OK;
    for (int i = 0; i < images.count && !status; i++) {
        const char *path = images.paths[i];
        const bool is_mask = masks && strncmp(path, masks, strlen(masks)) == 0 && !strstr(folder, masks);
        if (!is_mask && !is_in_mask_folder(below(folder, path)))
            status = add_image(c, patterns, path);
    }
    for (int i = 0; i < COUNT(LAYOUTS); i++)
        regfree(&patterns[i]);
    inputs_free(&images);
    TRY(status);
    if (!c->count)
        return FAIL(LIMBUS_BAD_ARGUMENT,
                    "%s has no manifest.csv, and no image that is named as in CASIA (S1001L01.jpg), IITD "
                    "(001/01_L.bmp) or MMU (1/left/a1.bmp, 010101.bmp)",
                    folder);
    return masks ? attach_masks(c, masks) : LIMBUS_OK;
}
