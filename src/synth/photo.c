#include "synth/photo.h"

#include "image/image.h"
#include "synth/sampling.h"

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
    limbus_image_free(&photo->opening);
}

/* Where the tissue of each pixel from `first` on is in the photo. Tissue at the pupil's edge moves with the edge, and
 * at the limbus stays; `bend` makes the part between move unevenly, as real tissue does. */
static ALWAYS_INLINE void move_tissue(const canvas *c, const eye_photo *photo, const float *growths, float bend,
                                      int first, point_run *points) {
    const limbus_point centre = c->pupil.centre, source = photo->pupil.centre;
    const affine to_photo = photo->to_pixels;
    const float *depths = c->depth + first, *turns = c->turns + first, *u = c->u + first, *v = c->v + first;
    const int count = points->count;
#pragma omp simd
    for (int i = 0; i < count; i++) {
        const float depth = min_float(depths[i], 1), du = u[i] - centre.x, dv = v[i] - centre.y;
        const float follow = depth < 0 ? 1 : (1 - depth) * (1 + bend * depth);
        const float stretch = around(growths, turns[i]) / (length(du, dv) + 1e-9f) * (depth < 0 ? 1 + depth : follow);
        const float across = follow * (source.x - centre.x) + stretch * du;
        const float down = follow * (source.y - centre.y) + stretch * dv;
        points->x[i] += to_photo.xx * across + to_photo.xy * down;
        points->y[i] += to_photo.yx * across + to_photo.yy * down;
    }
}

/* Returns whether any of the points is on the image. */
static ALWAYS_INLINE bool mark_frame(const limbus_image *image, const point_run *points, float side, float *frame) {
    const float right = (float)image->width - 0.5f, bottom = (float)image->height - 0.5f;
    float covered = 0;
#pragma omp simd reduction(+ : covered)
    for (int i = 0; i < points->count; i++) {
        const float x = points->x[i], y = points->y[i];
        frame[i] = coverage(min_float(min_float(x + 0.5f, right - x), min_float(y + 0.5f, bottom - y)) / side);
        covered += frame[i];
    }
    return covered > 0;
}

VECTORISED void paint_photo(canvas *canvas_to_paint, const eye_photo *photo, rng *random) {
    const canvas c = *canvas_to_paint;
    const float side = length(photo->to_pixels.xx, photo->to_pixels.yx) / c.radius; /* of a canvas pixel */
    const float bend = uniform(random, -0.5f, 0.5f);
    float growths[BOUNDARY_POINTS];
    for (int i = 0; i < BOUNDARY_POINTS; i++)
        growths[i] = photo->pupil.radii[i] - c.pupil.radii[i];
    for (int first = 0; first < c.size; first += POINT_RUN) {
        point_run points;
        points_of_pixels(&c, first, photo->to_pixels, &points);
        float mask[POINT_RUN] = {0}, opening[POINT_RUN] = {0};
        int near_iris = 0;
        for (int i = 0; i < points.count; i++)
            near_iris |= c.depth[first + i] < 1.3f;
        if (near_iris) {
            move_tissue(&c, photo, growths, bend, first, &points);
            sample_points(&photo->mask, &points, 1, mask);
        }
        if (photo->opening.pixels)
            sample_points(&photo->opening, &points, 1, opening);
        const bool on_photo = mark_frame(&photo->image, &points, side, c.frame + first);
        sample_points(&photo->image, &points, on_photo ? side : 1, c.grey + first);
#pragma omp simd
        for (int i = first; i < first + points.count; i++) {
            const float label = mask[i - first] * (c.depth[i] < 1.3f ? 255.0f : 0.0f);
            c.iris[i] = c.frame[i] * label * (1.0f / PHOTO_IRIS);
            c.open_pupil[i] = c.frame[i] * c.pupil_disc[i] * min_float(label / PHOTO_OPEN_PUPIL, 1);
            c.sclera[i] = opening[i - first] * (1 - c.limbus_disc[i]);
        }
    }
}
