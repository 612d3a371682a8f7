#include "lab/examples.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/hash.h"
#include "base/status.h"
#include "image/image.h"
#include "iris/circles.h"
#include "iris/networks.h"

enum { OUTLINE_POINTS = 8 };

/* A folder's images are in no file that could be pointed to, so they go by their names. */
static limbus_status blame(const manifest *m, int row, const char *column, limbus_status status) {
    if (status && m->rows[row].line == 0)
        return FAIL(status, "%s: %s", manifest_text(m, row, column), limbus_last_error());
    return manifest_blame(m, row, column, status);
}

static limbus_status read_image(const manifest *m, int row, const char *column, limbus_image *image) {
    char path[PATH_MAX];
    TRY(manifest_path(m, row, column, path));
    return blame(m, row, column, limbus_image_read(path, image));
}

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

uint64_t row_person(const manifest *m, int row) {
    const char *subject = manifest_text(m, row, manifest_text(m, row, "subject")[0] ? "subject" : "image");
    return random_stream(hash_bytes(subject, strlen(subject)), 0).state;
}

bool row_is_left(const manifest *m, int row) {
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

/* A mask that has no white in it holds class numbers: 0 and 1, or 0 to 3 as in iris/networks.h. */
static void whiten_iris(const limbus_image *mask) {
    int highest = 0;
    for (int y = 0; y < mask->height; y++)
        for (int x = 0; x < mask->width; x++)
            highest = max_int(highest, image_row(mask, y)[x]);
    const int iris = highest == 1 ? 1 : CLASS_IRIS;
    for (int y = 0; highest < CLASS_COUNT && y < mask->height; y++)
        for (int x = 0; x < mask->width; x++)
            image_row(mask, y)[x] = image_row(mask, y)[x] == iris ? PHOTO_IRIS : 0;
}

static limbus_status read_mask(const manifest *m, int row, example *e) {
    const char *kind = manifest_text(m, row, "mask_kind");
    const bool usable = strcasecmp(kind, "usable") == 0;
    if (kind[0] && !usable && strcasecmp(kind, "lids") != 0)
        return blame(m, row, "mask_kind", FAIL(LIMBUS_BAD_ARGUMENT, "expected lids or usable, not '%s'", kind));
    e->labelled = 1u << (usable ? MAP_USABLE : MAP_BETWEEN_LIDS);
    TRY(read_image(m, row, "mask", &e->photo.mask));
    const limbus_image *mask = &e->photo.mask, *image = &e->photo.image;
    if (mask->width != image->width || mask->height != image->height)
        return blame(m, row, "mask",
                     FAIL(LIMBUS_BAD_IMAGE, "the mask is %dx%d, but its image %dx%d", mask->width, mask->height,
                          image->width, image->height));
    whiten_iris(mask);
    return LIMBUS_OK;
}

/* Finds the circles as the library does in a whole-view network's mask. */
static bool circles_of_mask(const limbus_image *mask, limbus_segmentation *s) {
    pixel_box box = {mask->width, mask->height, -1, -1};
    for (int y = 0; y < mask->height; y++)
        for (int x = 0; x < mask->width; x++)
            if (image_row(mask, y)[x] > 127)
                box = (pixel_box){min_int(box.x0, x), min_int(box.y0, y), max_int(box.x1, x), y};
    if (box.x1 <= box.x0)
        return false;
    const float scale = 1.1f * (float)max_int(box.x1 - box.x0, box.y1 - box.y0) / GRID_SIDE;
    const window grid =
        window_centred((float)(box.x0 + box.x1) / 2, (float)(box.y0 + box.y1) / 2, scale, GRID_SIDE, GRID_SIDE);
    s->maps.left = grid.left;
    s->maps.top = grid.top;
    s->maps.scale = scale;
    for (int row = 0; row < GRID_SIDE; row++)
        for (int column = 0; column < GRID_SIDE; column++) {
            const float x = grid.left + (float)column * scale, y = grid.top + (float)row * scale;
            const bool on_mask = x >= 0 && y >= 0 && x < (float)mask->width && y < (float)mask->height;
            const float level = on_mask ? image_sample(mask, x, y) : 0;
            s->maps.between_lids[row * GRID_SIDE + column] = (int8_t)clamp(level - 127, -127, 127);
        }
    region_finder memory;
    return find_circles(CIRCLES_MIXED, &memory, mask, NULL, s);
}

static limbus_status read_circles(const manifest *m, int row, limbus_circle *pupil, limbus_circle *iris) {
    TRY(read_circle(m, row, "pupil", pupil));
    TRY(read_circle(m, row, "iris", iris));
    if (pupil->r < 1 || length(pupil->x - iris->x, pupil->y - iris->y) + pupil->r > 0.95f * iris->r)
        return blame(m, row, "pupil_r", FAIL(LIMBUS_BAD_ARGUMENT, "the pupil is not inside the iris"));
    return LIMBUS_OK;
}

limbus_status example_read_eye(const manifest *m, int row, limbus_workspace *segmenter, example *e) {
    const bool has_mask = manifest_text(m, row, "mask")[0];
    if (!has_mask && !row_has_circles(m, row) && !segmenter)
        return LIMBUS_OK;
    TRY(read_image(m, row, "image", &e->photo.image));
    if (has_mask)
        TRY(read_mask(m, row, e));
    limbus_irises irises;
    limbus_segmentation *found = &irises.irises[0];
    if (row_has_circles(m, row)) {
        TRY(read_circles(m, row, &found->pupil.circle, &found->iris.circle));
    } else if (has_mask ? !circles_of_mask(&e->photo.mask, found)
                        : limbus_segment(segmenter, &e->photo.image, &irises) != LIMBUS_OK) {
        e->labelled = 0;
        return LIMBUS_OK;
    }
    if (!has_mask)
        TRY(ring_mask(&e->photo, found->pupil.circle, found->iris.circle));
    e->labelled |= 1u << MAP_PUPIL | 1u << MAP_LIMBUS;
    photo_label(&e->photo, found->pupil.circle, found->iris.circle);
    return LIMBUS_OK;
}

limbus_status example_read_scene(const manifest *m, int row, example *e) {
    return read_image(m, row, "image", &e->photo.image);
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

limbus_status example_read_whole_face(const manifest *m, int row, example *e) {
    face_photo *face = &e->face;
    TRY(read_point(m, row, "right", &face->right));
    TRY(read_point(m, row, "left", &face->left));
    TRY(read_image(m, row, "image", &face->levels[0]));
    for (limbus_image *half = face->levels + 1; half < face->levels + FACE_LEVELS; half++) {
        TRY(image_new((half[-1].width + 1) / 2, (half[-1].height + 1) / 2, half));
        for (int y = 0; y < half->height; y++)
            for (int x = 0; x < half->width; x++)
                image_row(half, y)[x] =
                    (uint8_t)(image_sample(half - 1, 2 * (float)x + 0.5f, 2 * (float)y + 0.5f) + 0.5f);
    }
    return LIMBUS_OK;
}

limbus_status examples_split_face(const manifest *m, int row, example examples[EXAMPLES_PER_FACE]) {
    limbus_image face;
    TRY(read_image(m, row, "image", &face));
    const limbus_status status = split_face(m, row, &face, examples);
    limbus_image_free(&face);
    return status;
}

bool example_has_mask(const example *e) {
    return e->labelled & (1u << MAP_BETWEEN_LIDS | 1u << MAP_USABLE);
}

void example_free(example *e) {
    photo_free(&e->photo);
    for (int level = 0; level < FACE_LEVELS; level++)
        limbus_image_free(&e->face.levels[level]);
}
