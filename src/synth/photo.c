#include "synth/photo.h"

#include "image/image.h"

static bool is_iris(const limbus_image *mask, float x, float y) {
    return x >= 0 && y >= 0 && x <= (float)(mask->width - 1) && y <= (float)(mask->height - 1) &&
           image_sample(mask, x, y) > 127;
}

/* Finds where rays from the circle's centre cross the mask's edge within `tolerance` pixels of the circle.
 * `outwards` is 1 if the iris lies inside that edge, and -1 if outside. */
static int edge_near(const limbus_image *mask, limbus_circle circle, float tolerance, float outwards,
                     limbus_point *points) {
    enum { STEPS = 32 };
    int count = 0;
    for (int ray = 0; ray < BOUNDARY_POINTS; ray++) {
        const limbus_point direction = boundary_direction(ray);
        int step = 0;
        limbus_point point;
        do {
            const float radius = circle.r + outwards * tolerance * (1 - 2 * (float)step / STEPS);
            point = (limbus_point){circle.x + radius * direction.x, circle.y + radius * direction.y};
        } while (!is_iris(mask, point.x, point.y) && ++step < STEPS);
        const bool at_frame =
            point.x < 2 || point.y < 2 || point.x > (float)(mask->width - 3) || point.y > (float)(mask->height - 3);
        if (step > 0 && step < STEPS && !at_frame)
            points[count++] = point;
    }
    return count;
}

static void boundary_near(const limbus_image *mask, limbus_circle circle, float tolerance, bool is_pupil,
                          limbus_boundary *boundary) {
    limbus_point points[BOUNDARY_POINTS];
    const int count = edge_near(mask, circle, tolerance, is_pupil ? -1 : 1, points);
    if (count >= BOUNDARY_POINTS * 3 / 8 && (is_pupil ? fit_contour : fit_ellipse)(points, count, boundary))
        return;
    boundary->circle = circle;
    for (int i = 0; i < BOUNDARY_POINTS; i++) {
        const limbus_point direction = boundary_direction(i);
        boundary->points[i] = (limbus_point){circle.x + circle.r * direction.x, circle.y + circle.r * direction.y};
    }
}

/* Masks do not say how much of the pupil the lids leave open. Take it to be what has iris to its left and right. */
static void mark_open_pupil(const limbus_image *mask) {
    for (int y = 0; y < mask->height; y++) {
        uint8_t *row = image_row(mask, y);
        int first = mask->width, last = -1;
        for (int x = 0; x < mask->width; x++) {
            row[x] = row[x] > 127 ? PHOTO_IRIS : 0;
            first = row[x] ? min_int(first, x) : first;
            last = row[x] ? x : last;
        }
        for (int x = first; x < last; x++)
            row[x] = row[x] ? PHOTO_IRIS : PHOTO_OPEN_PUPIL;
    }
}

void photo_label(eye_photo *photo, limbus_circle pupil, limbus_circle iris) {
    limbus_boundary inner, outer;
    boundary_near(&photo->mask, pupil, 0.05f * iris.r, true, &inner);
    boundary_near(&photo->mask, iris, 0.04f * iris.r, false, &outer);
    photo->to_pixels = ellipse_of(&outer);
    const affine to_eye = affine_inverse(photo->to_pixels);
    for (int i = 0; i < BOUNDARY_POINTS; i++)
        inner.points[i] = affine_apply(to_eye, inner.points[i].x, inner.points[i].y);
    photo->pupil.centre = affine_apply(to_eye, inner.circle.x, inner.circle.y);
    radii_about(inner.points, photo->pupil.centre, photo->pupil.radii);
    mark_open_pupil(&photo->mask);
}

void photo_free(eye_photo *photo) {
    limbus_image_free(&photo->image);
    limbus_image_free(&photo->mask);
}

float image_area_sample(const limbus_image *image, limbus_point centre, float side) {
    const int taps = clamp_int((int)(side + 0.6f), 1, 4);
    if (taps == 1)
        return image_sample(image, centre.x, centre.y);
    const float spacing = side / (float)taps, first = (spacing - side) / 2;
    float sum = 0;
    for (int row = 0; row < taps; row++)
        for (int column = 0; column < taps; column++)
            sum += image_sample(image, centre.x + first + spacing * (float)column,
                                centre.y + first + spacing * (float)row);
    return sum / (float)(taps * taps);
}

/* Where the tissue at canvas pixel `i` is in the photo's eye coordinates. Tissue at the pupil's edge moves with the
 * edge, and at the limbus stays; `bend` makes the part between move unevenly, as real tissue does. */
static limbus_point tissue_origin(const canvas *c, const pupil_shape *source, int i, float bend) {
    const float depth = c->depth[i];
    if (depth >= 1)
        return (limbus_point){c->u[i], c->v[i]};
    const limbus_point centre = c->pupil.centre;
    const float du = c->u[i] - centre.x, dv = c->v[i] - centre.y, distance = length(du, dv) + 1e-9f;
    const float growth = around(source->radii, c->turns[i]) - around(c->pupil.radii, c->turns[i]);
    const float follow = depth < 0 ? 1 : (1 - depth) * (1 + bend * depth);
    const float stretch = growth / distance * (depth < 0 ? 1 + depth : follow);
    return (limbus_point){c->u[i] + follow * (source->centre.x - centre.x) + stretch * du,
                          c->v[i] + follow * (source->centre.y - centre.y) + stretch * dv};
}

void paint_photo(canvas *c, const eye_photo *photo, rng *random) {
    const float side = length(photo->to_pixels.xx, photo->to_pixels.yx) / c->radius; /* of a canvas pixel */
    const float right = (float)photo->image.width - 0.5f, bottom = (float)photo->image.height - 0.5f;
    const float bend = uniform(random, -0.5f, 0.5f);
    for (int i = 0; i < c->size; i++) {
        const limbus_point origin = tissue_origin(c, &photo->pupil, i, bend);
        const limbus_point p = affine_apply(photo->to_pixels, origin.x, origin.y);
        const float inside = min_float(min_float(p.x + 0.5f, right - p.x), min_float(p.y + 0.5f, bottom - p.y));
        c->frame[i] = coverage(inside / side);
        c->grey[i] = image_area_sample(&photo->image, p, c->frame[i] > 0 ? side : 1) / 255;
        c->iris[i] = c->open_pupil[i] = 0;
        if (c->depth[i] < 1.3f) {
            const float label = image_sample(&photo->mask, p.x, p.y);
            c->iris[i] = c->frame[i] * label / PHOTO_IRIS;
            c->open_pupil[i] = c->frame[i] * c->pupil_disc[i] * min_float(label / PHOTO_OPEN_PUPIL, 1);
        }
    }
}
