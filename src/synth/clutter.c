#include "synth/clutter.h"

#include "synth/noise.h"
#include "synth/photo.h"

void paint_scenery(canvas *c, const limbus_image *photograph, rng *r) {
    const float whole = (float)min_int(photograph->width, photograph->height) / (float)c->height;
    const float side = whole * log_uniform(r, 0.08f, 1), roll = chance(r, 0.5f) ? 0 : uniform(r, 0, TURN);
    const float x = (float)photograph->width * uniform(r, 0.15f, 0.85f);
    const float y = (float)photograph->height * uniform(r, 0.15f, 0.85f);
    const affine to_photograph = eye_pose(x, y, side, roll, chance(r, 0.5f));
    const float sign = chance(r, 0.25f) ? -1 : 1;
    for (int i = 0; i < c->size; i++) {
        const int column = i % c->width - c->width / 2, row = i / c->width - c->height / 2;
        const limbus_point p = affine_apply(to_photograph, (float)column, (float)row);
        c->grey[i] = 0.5f + sign * (image_area_sample(photograph, p, min_float(side, 2)) / 255 - 0.5f);
    }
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
        paint_spot(c, (spot){.half_width = pupil, .half_height = pupil, .grey = grey * uniform(r, 0, 0.4f), .opacity = 1});
    if (chance(r, 0.3f))
        paint_spot(c, (spot){.centre = {0.1f, -0.1f}, .half_width = 0.08f, .half_height = 0.08f, .grey = 1, .opacity = 1});
}
