#include "cli/roll.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/maths.h"
#include "base/status.h"
#include "cli/common/eye_files.h"
#include "cli/common/inputs.h"
#include "manifest/manifest.h"

limbus_side side_named(const char *text) {
    if (strcasecmp(text, "left") == 0 || strcasecmp(text, "l") == 0)
        return LIMBUS_LEFT;
    return strcasecmp(text, "right") == 0 || strcasecmp(text, "r") == 0 ? LIMBUS_RIGHT : LIMBUS_SIDE_UNKNOWN;
}

void roll_add(roll *r, const char *name, const char *path, limbus_side side) {
    if ((r->count & (r->count - 1)) == 0) /* doubles at each power of two */
        r->entries = or_exit(reallocarray(r->entries, 2 * (size_t)r->count + 1, sizeof *r->entries));
    r->entries[r->count] = (roll_entry){or_exit(strdup(name)), or_exit(strdup(path)), side, r->count, r->count};
    r->count++;
}

/* The person is the topmost folder of a path below the source; NULL if it has none but a side's. Cuts up the path. */
static const char *person_in(char *below, limbus_side *side) {
    const char *person = NULL;
    *side = LIMBUS_SIDE_UNKNOWN;
    for (char *folder = below + strspn(below, "/"), *end; (end = strchr(folder, '/')); folder = end + 1) {
        *end = 0;
        if (side_named(folder))
            *side = side_named(folder);
        else if (!person)
            person = folder;
    }
    return person;
}

/* A folder with no people's folders in it is one person's, and bears the name. */
static void add_folder(roll *r, char *folder) {
    inputs files = {0};
    inputs_add_folder(&files, folder);
    const int first = r->count;
    bool has_people = false;
    for (int i = 0; i < files.count; i++) {
        char *below = or_exit(strdup(files.paths[i] + strlen(folder)));
        limbus_side side;
        const char *person = person_in(below, &side);
        has_people |= person != NULL;
        roll_add(r, person ? person : "", files.paths[i], side);
        free(below);
    }
    char own[PATH_MAX];
    for (int i = first; !has_people && i < r->count && realpath(folder, own); i++) {
        free(r->entries[i].name);
        r->entries[i].name = or_exit(strdup(basename(own)));
    }
    inputs_free(&files);
}

/* The first of the columns that any row fills; NULL if there is none. */
static const char *column_among(const manifest *m, const char *const *columns) {
    for (; *columns; columns++)
        for (int row = 0; row < m->row_count; row++)
            if (manifest_text(m, row, *columns)[0])
                return *columns;
    return NULL;
}

static limbus_status add_manifest(roll *r, const char *path) {
    manifest m;
    TRY(manifest_read(path, &m));
    const char *names = column_among(&m, (const char *[]){"name", "subject", "person", NULL});
    const char *sides = column_among(&m, (const char *[]){"side", "eye", NULL});
    for (int row = 0; names && row < m.row_count; row++) {
        char image[PATH_MAX];
        if (manifest_path(&m, row, "image", image))
            image[0] = 0;
        roll_add(r, name_from_cell(manifest_text(&m, row, names)), image,
                 sides ? side_named(manifest_text(&m, row, sides)) : LIMBUS_SIDE_UNKNOWN);
    }
    manifest_free(&m);
    return names ? LIMBUS_OK : FAIL(LIMBUS_BAD_ARGUMENT, "%s lists no one in a column 'name' or 'subject'", path);
}

limbus_status roll_add_source(roll *r, char *path) {
    struct stat about;
    if (stat(path, &about) != 0)
        return FAIL(LIMBUS_FILE_ERROR, "cannot open %s: %m", path);
    if (S_ISDIR(about.st_mode)) {
        add_folder(r, path);
        return LIMBUS_OK;
    }
    const char *ending = strrchr(path, '.');
    if (ending && (!strcasecmp(ending, ".csv") || !strcasecmp(ending, ".tsv") || !strcasecmp(ending, ".txt")))
        return add_manifest(r, path);
    return FAIL(LIMBUS_BAD_ARGUMENT, "%s is no folder or CSV manifest: say whose image it is with --name", path);
}

static int by_order(const void *first, const void *second) {
    const roll_entry *a = first, *b = second;
    return a->order != b->order ? a->order - b->order : a->own_order - b->own_order;
}

static int by_name(const void *first, const void *second) {
    const int order = strcmp(((const roll_entry *)first)->name, ((const roll_entry *)second)->name);
    return order ? order : by_order(first, second);
}

void roll_sort(roll *r) {
    if (!r->count)
        return;
    qsort(r->entries, (size_t)r->count, sizeof *r->entries, by_name);
    for (int i = 1; i < r->count; i++)
        if (r->entries[i].name[0] && strcmp(r->entries[i].name, r->entries[i - 1].name) == 0)
            r->entries[i].order = r->entries[i - 1].order;
    qsort(r->entries, (size_t)r->count, sizeof *r->entries, by_order);
}

void roll_free(roll *r) {
    for (int i = 0; i < r->count; i++) {
        free(r->entries[i].name);
        free(r->entries[i].path);
    }
    free(r->entries);
}
