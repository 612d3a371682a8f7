#include "synth/clutter.h"

#include "image/image.h"
#include "synth/noise.h"
#include "synth/sampling.h"

/* How much darker a disc is than the ring around it, on the side where it stands out least. */
static float disc_contrast(const limbus_image *photograph, affine to_photograph, float sign) {
    enum { RAYS = 8 };
    float least = 255, sum = 0;
    for (int ray = 0; ray < RAYS; ray++) {
        const limbus_point towards = boundary_direction(ray * BOUNDARY_POINTS / RAYS);
        const limbus_point in = affine_apply(to_photograph, 0.75f * towards.x, 0.75f * towards.y);
        const limbus_point out = affine_apply(to_photograph, 1.25f * towards.x, 1.25f * towards.y);
        const float step = sign * (image_sample(photograph, out.x, out.y) - image_sample(photograph, in.x, in.y));
        least = min_float(least, step);
        sum += step;
    }
    return least + sum / RAYS;
}

void paint_scenery(canvas *c, const limbus_image *photograph, rng *r) {
    const float whole = (float)min_int(photograph->width, photograph->height) / (float)c->height;
    const float sign = chance(r, 0.25f) ? -1 : 1;
    affine to_photograph = {0};
    float best = -INFINITY, side = 1;
    for (int tries = chance(r, 0.6f) ? 300 : 1; tries > 0; tries--) { /* the most iris-like of many places, or any */
        const float zoom = whole * log_uniform(r, 0.08f, 1), roll = chance(r, 0.5f) ? 0 : uniform(r, 0, TURN);
        const float x = (float)photograph->width * uniform(r, 0.12f, 0.88f);
        const float y = (float)photograph->height * uniform(r, 0.12f, 0.88f);
        const affine place = eye_pose(x, y, zoom * c->radius, roll, chance(r, 0.5f));
        const float contrast = disc_contrast(photograph, place, sign);
        if (contrast > best) {
            best = contrast;
            to_photograph = place;
            side = zoom;
        }
    }
    for (int first = 0; first < c->size; first += POINT_RUN) {
        point_run points;
        points_of_pixels(c, first, to_photograph, &points);
        sample_points(photograph, &points, min_float(side, 2), c->grey + first);
    }
    for (int i = 0; sign < 0 && i < c->size; i++)
        c->grey[i] = 1 - c->grey[i];
}

VECTORISED static void paint_clouds(canvas *canvas_to_paint, float contrast, rng *r) {
    const canvas c = *canvas_to_paint;
    const uint32_t seed = (uint32_t)random_bits(r);
    const float grey = uniform(r, 0.05f, 0.95f), scale = c.radius / log_uniform(r, 1, 80);
    const float stretch = log_uniform(r, 0.3f, 3);
#pragma omp simd
    for (int i = 0; i < c.size; i++)
        c.grey[i] = grey + contrast * cloud_noise(seed, scale * stretch * c.u[i], scale * c.v[i]);
}

void paint_clutter(canvas *c, rng *r) {
    paint_clouds(c, log_uniform(r, 0.005f, 0.7f), r);
    const float extent = (float)c->width / c->radius;
    for (int i = chance(r, 0.25f) ? 0 : random_below(r, 24); i > 0; i--) {
        const int pixel = random_below(r, c->size);
        const limbus_point at = {c->u[pixel], c->v[pixel]};
        const float size = extent * log_uniform(r, 0.015f, 0.3f), angle = uniform(r, 0, TURN), grey = uniform(r, 0, 1);
        const float slimness = log_uniform(r, 0.2f, 1), hollow = max_float(uniform(r, -2, 0.9f), 0);
        if (chance(r, 0.4f))
            paint_hair(c, (hair){at, angle, bell(r), 3 * size, 0.1f * size * slimness, grey});
        else
            paint_spot(c, (spot){at, size, size * slimness, angle, 0, hollow, chance(r, 0.4f), grey, 1, false, NULL});
    }
}

void paint_drawn_discs(canvas *c, rng *r) {
    paint_clouds(c, log_uniform(r, 0.001f, 0.1f), r);
    const float pupil = uniform(r, 0.2f, 0.6f), grey = uniform(r, 0, 0.6f);
    if (chance(r, 0.3f))
        paint_spot(c, (spot){.half_width = 2.2f, .half_height = uniform(r, 1, 1.4f), .grey = 0.9f, .opacity = 1});
    paint_spot(c, (spot){.half_width = 1, .half_height = 1, .grey = grey, .opacity = 1});
    if (chance(r, 0.2f))
        paint_spot(c, (spot){.half_width = 1, .half_height = 1, .hollow = 0.93f, .opacity = 1});
    if (chance(r, 0.75f))
        paint_spot(c,
                   (spot){.half_width = pupil, .half_height = pupil, .grey = grey * uniform(r, 0, 0.4f), .opacity = 1});
    if (chance(r, 0.3f))
        paint_spot(c,
                   (spot){.centre = {0.1f, -0.1f}, .half_width = 0.08f, .half_height = 0.08f, .grey = 1, .opacity = 1});
}
