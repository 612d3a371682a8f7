#include "lab/dataset.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/hash.h"
#include "base/status.h"
#include "image/image.h"
#include "iris/networks.h"

enum { EXAMPLES_PER_FACE = 3, OUTLINE_POINTS = 8 };

static limbus_status read_field(const manifest *m, int row, const char *name, const char *field, float *numbers,
                                int count) {
    char column[32];
    snprintf(column, sizeof column, "%s_%s", name, field);
    return manifest_numbers(m, row, column, numbers, count);
}

static limbus_status read_point(const manifest *m, int row, const char *name, limbus_point *point) {
    TRY(read_field(m, row, name, "x", &point->x, 1));
    return read_field(m, row, name, "y", &point->y, 1);
}

static limbus_status read_circle(const manifest *m, int row, const char *name, limbus_circle *circle) {
    limbus_point centre;
    TRY(read_point(m, row, name, &centre));
    *circle = (limbus_circle){centre.x, centre.y, 0};
    return read_field(m, row, name, "r", &circle->r, 1);
}

bool row_has_circles(const manifest *m, int row) {
    return manifest_text(m, row, "iris_r")[0];
}

static uint64_t row_person(const manifest *m, int row) {
    const char *subject = manifest_text(m, row, manifest_text(m, row, "subject")[0] ? "subject" : "image");
    return random_stream(hash_bytes(subject, strlen(subject)), 0).state;
}

static bool row_is_left(const manifest *m, int row) {
    return strncasecmp(manifest_text(m, row, "eye"), "l", 1) == 0;
}

uint64_t row_eye(const manifest *m, int row) {
    return row_person(m, row) + row_is_left(m, row);
}

/* Without a mask, the whole ring stands in for one: effects need something to paint on. */
static limbus_status ring_mask(eye_photo *photo, limbus_circle pupil, limbus_circle iris) {
    TRY(image_new(photo->image.width, photo->image.height, &photo->mask));
    for (int y = 0; y < photo->mask.height; y++)
        for (int x = 0; x < photo->mask.width; x++)
            if (length((float)x - iris.x, (float)y - iris.y) < iris.r &&
                length((float)x - pupil.x, (float)y - pupil.y) > pupil.r)
                image_row(&photo->mask, y)[x] = PHOTO_IRIS;
    return LIMBUS_OK;
}

static limbus_status read_mask(const manifest *m, int row, example *e) {
    const char *kind = manifest_text(m, row, "mask_kind");
    if (strcasecmp(kind, "lids") != 0 && strcasecmp(kind, "usable") != 0)
        return manifest_blame(m, row, "mask_kind",
                              FAIL(LIMBUS_BAD_ARGUMENT, "expected lids or usable, not '%s'", kind));
    e->labelled |= 1u << (strcasecmp(kind, "lids") == 0 ? MAP_BETWEEN_LIDS : MAP_USABLE);
    TRY(manifest_image(m, row, "mask", &e->photo.mask));
    if (e->photo.mask.width != e->photo.image.width || e->photo.mask.height != e->photo.image.height)
        return manifest_blame(m, row, "mask", FAIL(LIMBUS_BAD_IMAGE, "its size is not the image's"));
    return LIMBUS_OK;
}

limbus_status example_read_eye(const manifest *m, int row, example *e) {
    limbus_circle pupil, iris;
    TRY(read_circle(m, row, "pupil", &pupil));
    TRY(read_circle(m, row, "iris", &iris));
    if (pupil.r < 1 || length(pupil.x - iris.x, pupil.y - iris.y) + pupil.r > 0.95f * iris.r)
        return manifest_blame(m, row, "pupil_r", FAIL(LIMBUS_BAD_ARGUMENT, "the pupil is not inside the iris"));
    TRY(manifest_image(m, row, "image", &e->photo.image));
    e->labelled = 1u << MAP_PUPIL | 1u << MAP_LIMBUS;
    TRY(manifest_text(m, row, "mask")[0] ? read_mask(m, row, e) : ring_mask(&e->photo, pupil, iris));
    photo_label(&e->photo, pupil, iris);
    return LIMBUS_OK;
}

/* Edge pixels repeat where the rectangle leaves the image. */
static limbus_status cut_out(const limbus_image *image, int left, int top, int width, int height, limbus_image *part) {
    TRY(image_new(width, height, part));
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++)
            image_row(part, y)[x] = (uint8_t)image_sample(image, (float)(left + x), (float)(top + y));
    return LIMBUS_OK;
}

static bool inside_outline(const float *xy, float x, float y) {
    bool inside = false;
    for (int i = 0; i < OUTLINE_POINTS; i++) {
        const float *p = xy + 2 * i, *q = xy + 2 * ((i + 1) % OUTLINE_POINTS);
        if ((p[1] > y) != (q[1] > y) && x < mix(p[0], q[0], (y - p[1]) / (q[1] - p[1])))
            inside = !inside;
    }
    return inside;
}

/* A face labels only the limbus and the lids. Its pupil is a guess, for effects to paint on. */
static limbus_status read_face_eye(const manifest *m, int row, const limbus_image *face, const char *side, float radius,
                                   example *e, limbus_point *centre) {
    float outline[2 * OUTLINE_POINTS];
    TRY(read_point(m, row, side, centre));
    TRY(read_field(m, row, side, "opening", outline, COUNT(outline)));
    const int reach = (int)(7 * radius); /* short of the other eye */
    const float left = floorf(clamp(centre->x, 0, (float)face->width)) - (float)reach;
    const float top = floorf(clamp(centre->y, 0, (float)face->height)) - (float)reach;
    const limbus_circle iris = {centre->x - left, centre->y - top, radius}, pupil = {iris.x, iris.y, 0.35f * radius};
    TRY(cut_out(face, (int)left, (int)top, 2 * reach, 2 * reach, &e->photo.image));
    TRY(ring_mask(&e->photo, pupil, iris));
    TRY(image_new(2 * reach, 2 * reach, &e->photo.opening));
    for (int y = 0; y < 2 * reach; y++)
        for (int x = 0; x < 2 * reach; x++) {
            image_row(&e->photo.opening, y)[x] = inside_outline(outline, left + (float)x, top + (float)y) ? 255 : 0;
            image_row(&e->photo.mask, y)[x] &= image_row(&e->photo.opening, y)[x];
        }
    photo_label(&e->photo, pupil, iris);
    e->labelled = 1u << MAP_LIMBUS;
    return LIMBUS_OK;
}

/* Two eyes, and the face below them as a scene with no eye but with nostrils and a mouth. */
static limbus_status split_face(const manifest *m, int row, const limbus_image *face, example *examples) {
    float radius;
    limbus_point right, left;
    TRY(manifest_numbers(m, row, "iris_radius", &radius, 1));
    if (radius < 2 || radius > (float)face->width / 8)
        return manifest_blame(m, row, "iris_radius", FAIL(LIMBUS_BAD_ARGUMENT, "it is out of range"));
    TRY(read_face_eye(m, row, face, "right", radius, &examples[0], &right));
    TRY(read_face_eye(m, row, face, "left", radius, &examples[1], &left));
    const float x = clamp((left.x + right.x) / 2, 0, (float)face->width);
    const float y = clamp(max_float(left.y, right.y), 0, (float)face->height);
    return cut_out(face, (int)(x - 18 * radius), (int)(y + 2 * radius), (int)(36 * radius), (int)(30 * radius),
                   &examples[2].photo.image);
}

static limbus_status read_whole_face(const manifest *m, int row, face_photo *face) {
    TRY(read_point(m, row, "right", &face->right));
    TRY(read_point(m, row, "left", &face->left));
    TRY(manifest_image(m, row, "image", &face->levels[0]));
    for (limbus_image *half = face->levels + 1; half < face->levels + FACE_LEVELS; half++) {
        TRY(image_new((half[-1].width + 1) / 2, (half[-1].height + 1) / 2, half));
        for (int y = 0; y < half->height; y++)
            for (int x = 0; x < half->width; x++)
                image_row(half, y)[x] =
                    (uint8_t)(image_sample(half - 1, 2 * (float)x + 0.5f, 2 * (float)y + 0.5f) + 0.5f);
    }
    return LIMBUS_OK;
}

static limbus_status read_row(const manifest *m, int row, source_kind kind, bool whole_faces, example *examples) {
    if (kind == SOURCE_FACES && whole_faces)
        return read_whole_face(m, row, &examples->face);
    if (kind == SOURCE_EYES)
        return example_read_eye(m, row, examples);
    if (kind == SOURCE_SCENES)
        return manifest_image(m, row, "image", &examples->photo.image);
    limbus_image face;
    TRY(manifest_image(m, row, "image", &face));
    const limbus_status status = split_face(m, row, &face, examples);
    limbus_image_free(&face);
    return status;
}

static int by_part_then_eye(const void *first, const void *second) {
    const example *a = first, *b = second;
    if (a->held_out != b->held_out)
        return a->held_out - b->held_out;
    return a->eye != b->eye ? (a->eye > b->eye ? 1 : -1) : a->order - b->order;
}

static limbus_status read_rows(const manifest *m, const recipe *r, data_source *source) {
    const bool whole_faces = r->task == TASK_FINDER;
    const int holdout = r->holdout, per_row = source->kind == SOURCE_FACES && !whole_faces ? EXAMPLES_PER_FACE : 1;
    source->examples = calloc((size_t)m->row_count * per_row + 1, sizeof(example));
    if (!source->examples)
        return FAIL_PLAIN(LIMBUS_NO_MEMORY);
    for (int row = 0; row < m->row_count; row++) {
        if (!manifest_in_split(m, row, "train") || (source->kind == SOURCE_EYES && !row_has_circles(m, row)))
            continue;
        example *first = source->examples + source->count;
        for (example *e = first; e < first + per_row; e++) {
            e->order = source->count++;
            e->eye = row_eye(m, row);
            e->is_left = row_is_left(m, row);
            e->held_out = holdout && row_person(m, row) % holdout == 0;
            source->training_count += !e->held_out;
        }
        TRY(read_row(m, row, source->kind, whole_faces, first));
    }
    if (source->training_count == 0)
        return FAIL(LIMBUS_BAD_ARGUMENT, "%s has no labelled rows in the train split", m->path);
    qsort(source->examples, source->count, sizeof(example), by_part_then_eye);
    return LIMBUS_OK;
}

static limbus_status load_source(const char *folder, const char *name, const recipe *r, data_source *source) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    manifest m;
    TRY(manifest_read(name[0] == '/' ? name : path, &m));
    const limbus_status status = read_rows(&m, r, source);
    manifest_free(&m);
    return status;
}

limbus_status dataset_load(const recipe *r, const char *folder, dataset *data) {
    *data = (dataset){.count = r->source_count, .disease = (float)r->disease};
    double total = 0;
    for (int i = 0; i < data->count; i++)
        total += r->sources[i].share;
    limbus_status status = LIMBUS_OK;
    for (int i = 0; i < data->count && !status; i++) {
        data->sources[i] = (data_source){.kind = r->sources[i].kind, .share = (float)(r->sources[i].share / total)};
        if (r->sources[i].manifest)
            status = load_source(folder, r->sources[i].manifest, r, &data->sources[i]);
    }
    if (status)
        dataset_free(data);
    return status;
}

void dataset_free(dataset *data) {
    for (data_source *source = data->sources; source < data->sources + data->count; source++) {
        for (example *e = source->examples; e < source->examples + source->count; e++) {
            photo_free(&e->photo);
            for (int level = 0; level < FACE_LEVELS; level++)
                limbus_image_free(&e->face.levels[level]);
        }
        free(source->examples);
    }
    *data = (dataset){0};
}

const data_source *dataset_pick(const dataset *data, bool held_out, rng *random, const example **picked) {
    const data_source *source = data->sources;
    float remaining = uniform(random, 0, 1);
    while (remaining >= source->share && source + 1 < data->sources + data->count)
        remaining -= source++->share;
    const int held = source->count - source->training_count;
    *picked = NULL;
    if (source->count)
        *picked = &source->examples[held_out && held ? source->training_count + random_below(random, held)
                                                     : random_below(random, source->training_count)];
    return source;
}
