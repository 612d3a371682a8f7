#include "lab/eval/collection.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/maths.h"
#include "base/status.h"
#include "cli/common/command.h"

collection collection_new(const char *source) {
    return (collection){.source = source, .people = json_object(), .eyes = json_object(), .sensors = json_object()};
}

void collection_free(collection *c) {
    for (int i = 0; i < c->count; i++) {
        free(c->items[i].path);
        free(c->items[i].mask);
    }
    free(c->items);
    json_decref(c->people);
    json_decref(c->eyes);
    json_decref(c->sensors);
    *c = (collection){0};
}

/* Spreadsheets change letter case and drop leading zeros, so neither tells two names apart. */
static int number_of(json_t *numbers, const char *name) {
    char key[PATH_MAX] = {0};
    while (name[0] == '0' && isdigit((unsigned char)name[1]))
        name++;
    for (size_t i = 0; name[i] && i + 1 < sizeof key; i++)
        key[i] = (char)tolower((unsigned char)name[i]);
    if (!json_object_get(numbers, key))
        json_object_set_new_nocheck(numbers, key, json_integer((json_int_t)json_object_size(numbers)));
    return (int)json_integer_value(json_object_get(numbers, key));
}

static bool is_one_of(const char *text, const char *const *words) {
    while (*words && strcasecmp(text, *words) != 0)
        words++;
    return *words;
}

#define IS_ONE_OF(text, ...) is_one_of(text, (const char *const[]){__VA_ARGS__, NULL})

limbus_status collection_add(collection *c, const char *path, size_t name_size, const char *subject, const char *side,
                             const char *sensor) {
    if (c->count == MAX_EVALUATED_IMAGES)
        return FAIL(LIMBUS_TOO_LARGE, "%s has more than %d images", c->source, MAX_EVALUATED_IMAGES);
    if ((c->count & (c->count - 1)) == 0) /* doubles at each power of two */
        c->items = or_exit(reallocarray(c->items, 2 * (size_t)c->count + 1, sizeof *c->items));
    item *it = &c->items[c->count++];
    *it = (item){.path = or_exit(strdup(path)), .mask_level = LIMBUS_MASK_COVERED};
    it->name = it->path + strlen(path) - name_size;
    it->person = number_of(c->people, subject[0] ? subject : path);
    char eye[256];
    snprintf(eye, sizeof eye, "%d %s", it->person,
             IS_ONE_OF(side, "left", "l", "os")    ? "left"
             : IS_ONE_OF(side, "right", "r", "od") ? "right"
                                                   : side);
    it->eye = number_of(c->eyes, eye);
    it->sensor = number_of(c->sensors, sensor);
    if (it->sensor == MAX_SENSORS)
        return FAIL(LIMBUS_TOO_LARGE, "%s names more than %d sensors", c->source, MAX_SENSORS);
    if (!c->sensor_names[it->sensor][0])
        snprintf(c->sensor_names[it->sensor], sizeof c->sensor_names[0], "%s", sensor[0] ? sensor : "unnamed");
    return LIMBUS_OK;
}

static limbus_status refuse(const manifest *m, int row, const char *column, const char *expected) {
    set_last_error("expected %s, not '%.40s'", expected, manifest_text(m, row, column));
    return manifest_blame(m, row, column, LIMBUS_BAD_ARGUMENT);
}

static limbus_status read_mask(const manifest *m, int row, item *it) {
    const char *kind = manifest_text(m, row, "mask_kind");
    if (!manifest_text(m, row, "mask")[0])
        return LIMBUS_OK;
    if (!IS_ONE_OF(kind, "", "lids", "usable"))
        return refuse(m, row, "mask_kind", "'lids' or 'usable'");
    char path[PATH_MAX];
    TRY(manifest_path(m, row, "mask", path));
    it->mask = or_exit(strdup(path));
    it->mask_level = IS_ONE_OF(kind, "usable") ? LIMBUS_MASK_USABLE : LIMBUS_MASK_COVERED;
    return LIMBUS_OK;
}

static limbus_status read_stage(const manifest *m, int row, item *it) {
    const char *stage = manifest_text(m, row, "stage");
    if (IS_ONE_OF(stage, "before", "pre", "pre-op", "preop"))
        it->stage = STAGE_BEFORE;
    else if (IS_ONE_OF(stage, "after", "post", "post-op", "postop"))
        it->stage = STAGE_AFTER;
    else if (stage[0])
        return refuse(m, row, "stage", "'before', 'after' or nothing");
    return LIMBUS_OK;
}

/* A label of several columns is left out by leaving its last one empty. */
static limbus_status read_label(const manifest *m, int row, const char *const *columns, float *const *values,
                                int count) {
    for (int i = 0; i < count && manifest_text(m, row, columns[count - 1])[0]; i++)
        TRY(manifest_numbers(m, row, columns[i], values[i], 1));
    return LIMBUS_OK;
}

static limbus_status read_geometry(const manifest *m, int row, item *it) {
    static const char *const CIRCLES[] = {"pupil_x", "pupil_y", "pupil_r", "iris_x", "iris_y", "iris_r"};
    static const char *const PUPILS[] = {"right_x", "right_y", "left_y", "left_x"};
    float *const circles[] = {&it->pupil.x, &it->pupil.y, &it->pupil.r, &it->iris.x, &it->iris.y, &it->iris.r};
    float *const pupils[] = {&it->face[0].x, &it->face[0].y, &it->face[1].y, &it->face[1].x};
    TRY(read_label(m, row, CIRCLES, circles, COUNT(circles)));
    if (manifest_text(m, row, "iris_r")[0] && !(it->iris.r > it->pupil.r && it->pupil.r > 0))
        return refuse(m, row, "iris_r", "a radius above the pupil's, which is above 0");
    return read_label(m, row, PUPILS, pupils, COUNT(pupils));
}

static limbus_status read_row(const manifest *m, int row, collection *c) {
    const char *subject = manifest_text(m, row, "subject"), *side = manifest_text(m, row, "eye");
    if (c->has_identities && !subject[0])
        return refuse(m, row, "subject", "the person's name or number");
    if (c->has_identities && !c->sides_unknown &&
        !IS_ONE_OF(side, "left", "l", "os", "right", "r", "od", "both", "0", "1", "2"))
        return refuse(m, row, "eye", "'left', 'right' or 'both'");
    char path[PATH_MAX];
    TRY(manifest_path(m, row, "image", path));
    TRY(collection_add(c, path, strlen(manifest_text(m, row, "image")), subject, side,
                       manifest_text(m, row, "sensor")));
    item *it = &c->items[c->count - 1];
    it->line = m->rows[row].line;
    TRY(read_mask(m, row, it));
    TRY(read_stage(m, row, it));
    TRY(read_geometry(m, row, it));
    c->has_stages |= it->stage != STAGE_NONE;
    c->has_circles |= it->iris.r > 0;
    c->has_faces |= shows_face(it);
    return LIMBUS_OK;
}

static bool column_is_used(const manifest *m, const char *column) {
    for (int row = 0; row < m->row_count; row++)
        if (manifest_text(m, row, column)[0])
            return true;
    return false;
}

static limbus_status read_rows(const manifest *m, const char *split, collection *c) {
    c->sides_unknown = !column_is_used(m, "eye");
    c->has_identities = column_is_used(m, "subject") && !(c->sides_unknown && column_is_used(m, "left_x"));
    const bool every_row = split ? strcmp(split, "all") == 0 : !column_is_used(m, "split");
    split = split ? split : "test";
    for (int row = 0; row < m->row_count; row++)
        if (every_row || manifest_in_split(m, row, split))
            TRY(read_row(m, row, c));
    if (c->count)
        return LIMBUS_OK;
    if (!m->row_count)
        return FAIL(LIMBUS_BAD_ARGUMENT, "%s lists no images", m->path);
    return FAIL(LIMBUS_BAD_ARGUMENT, "%s has no row in the split '%s'; '--split all' takes every row", m->path, split);
}

limbus_status collection_from_manifest(const char *path, const char *split, collection *c) {
    *c = collection_new(path);
    manifest m;
    TRY(manifest_read(path, &m));
    const limbus_status status = read_rows(&m, split, c);
    manifest_free(&m);
    return status;
}
