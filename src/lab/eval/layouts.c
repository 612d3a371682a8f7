/* The public data sets' folders, as they are distributed: who and which eye an image shows is in its path. */
#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "base/maths.h"
#include "base/status.h"
#include "cli/common/inputs.h"
#include "lab/eval/mask_files.h"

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

static limbus_status add_image(collection *c, const regex_t *patterns, const char *path, bool keep_strangers) {
    char stem[PATH_MAX], subject[2 * PART_SIZE], side[PART_SIZE] = "";
    const size_t name_size = strlen(path_below(c->source, path));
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
        c->has_identities = true;
        return collection_add(c, path, name_size, subject, side, LAYOUTS[i].sensor);
    }
    c->skipped += !keep_strangers;
    return keep_strangers ? collection_add(c, path, name_size, "", "", "") : LIMBUS_OK;
}

static limbus_status read_folder(const char *folder, const char *masks, bool keep_strangers, collection *c) {
    *c = collection_new(folder);
    inputs files = inputs_new();
    inputs_add_folder(&files, (char *)folder);
    regex_t patterns[COUNT(LAYOUTS)];
    for (int i = 0; i < COUNT(LAYOUTS); i++)
        or_exit(regcomp(&patterns[i], LAYOUTS[i].pattern, REG_EXTENDED | REG_ICASE) == 0 ? patterns : NULL);
    const bool holds_masks = masks && strlen(masks) > strlen(folder) && strncmp(masks, folder, strlen(folder)) == 0;
    limbus_status status = LIMBUS_OK;
    for (int i = 0; i < files.count && !status; i++) {
        const char *path = files.paths[i], *name = path_below(folder, path);
        if (name[0] && !is_mask_path(name) && !(holds_masks && strncmp(path, masks, strlen(masks)) == 0))
            status = add_image(c, patterns, path, keep_strangers);
    }
    for (int i = 0; i < COUNT(LAYOUTS); i++)
        regfree(&patterns[i]);
    inputs_free(&files);
    TRY(status);
    if (!c->count)
        return c->skipped ? LIMBUS_OK : FAIL(LIMBUS_BAD_ARGUMENT, "%s holds no manifest.csv and no images", folder);
    if (!attach_masks(c, masks ? masks : folder, !masks) && masks)
        return FAIL(LIMBUS_BAD_ARGUMENT, "%s holds no mask that is named as an image is", masks);
    return LIMBUS_OK;
}

limbus_status collection_from_any_folder(const char *folder, const char *masks, collection *c) {
    return read_folder(folder, masks, true, c);
}

limbus_status collection_from_folder(const char *folder, const char *masks, collection *c) {
    TRY(read_folder(folder, masks, false, c));
    if (c->count)
        return LIMBUS_OK;
    collection_free(c);
    return collection_from_any_folder(folder, masks, c);
}
