#include "synth/obstacles.h"

#include "synth/lids.h"
#include "synth/noise.h"

/* The lamp in the cornea: one glint, a pair, a cluster, or a ring of LEDs. */
void paint_glints(canvas *c, rng *r) {
    const float spread = chance(r, 0.7f) ? 0.1f : 0.3f, phase = uniform(r, 0, TURN);
    const float x = spread * bell(r), y = spread * bell(r);
    const int kind = random_below(r, 4), count = kind < 2 ? kind + 1 : 4 + random_below(r, 7);
    const bool ring = kind == 3;
    const float apart = kind == 0 ? 0 : uniform(r, 0.06f, 0.28f);
    spot glint = {.grey = uniform(r, 0.9f, 2), .opacity = 1, .hides_iris = true};
    glint.half_width = log_uniform(r, 0.02f, kind < 2 ? 0.12f : 0.05f);
    glint.half_height = glint.half_width * uniform(r, 0.6f, 1);
    glint.angle = uniform(r, 0, PI);
    glint.softness = log_uniform(r, 0.008f, 0.04f);
    for (int i = 0; i < count; i++) {
        const float angle = kind == 2 ? uniform(r, 0, TURN) : TURN * (float)i / (float)count + (ring ? phase : 0);
        const float distance = kind == 2 ? apart * uniform(r, 0, 1) : apart;
        glint.centre = (limbus_point){x + distance * cosf(angle), y + distance * sinf(angle)};
        paint_spot(c, glint);
    }
}

/* How open the lids are at pixel `i`. Labels cover only the iris, so beside it take the same row inside it. */
static float between_lids(const canvas *c, int i) {
    const float v = c->v[i], reach = sqrtf(max_float(0.85f - v * v, 0)), u = clamp(c->u[i], -reach, reach);
    if (c->limbus_disc[i] == 1)
        return min_float(c->iris[i] + c->open_pupil[i], 1);
    return fabsf(v) > 1 ? 0 : canvas_sample(c, c->iris, u, clamp(v, -0.92f, 0.92f));
}

/* The edge of a soft lens lies on the sclera; that of a hard one on the iris. */
void paint_contact_lens(canvas *c, rng *r) {
    const float radius = chance(r, 0.75f) ? uniform(r, 1.1f, 1.28f) : uniform(r, 0.72f, 0.88f);
    const float x = 0.04f * bell(r), y = 0.04f * bell(r), strength = uniform(r, 0.08f, 0.3f);
    const float width = max_float(0.02f, 1 / c->radius);
    for (int i = 0; i < c->size; i++) {
        const float outside = length(c->u[i] - x, c->v[i] - y) - radius;
        if (fabsf(outside) < 2 * width)
            c->grey[i] *=
                1 + strength * between_lids(c, i) * (0.6f * ridge(outside + width, width) - ridge(outside, width));
    }
}

/* The v at which the upper lid crosses the middle of the eye. */
static float top_of_opening(const canvas *c) {
    float v = -1;
    while (v < 0 && canvas_sample(c, c->iris, 0, v) + canvas_sample(c, c->open_pupil, 0, v) < 0.5f)
        v += 0.02f;
    return v;
}

void paint_drooping_lid(canvas *c, rng *r) {
    eyelids lids = eyelids_draw(r);
    const float top = top_of_opening(c), margin = max_float(uniform(r, -0.65f, -0.12f), top + 0.1f);
    float skin = 0;
    for (int i = -2; i <= 2; i++)
        skin += canvas_sample(c, c->grey, 0.5f * (float)i, top - 0.55f) / 5;
    lids.skin = 1.15f * max_float(skin, 1.2f * canvas_mean(c, c->iris, 0.3f));
    lids.upper = lids.level - margin;
    lids.lash_droop = uniform(r, 0, 1);
    paint_upper_lid(c, &lids, (margin - top + 0.45f) / 0.6f);
    paint_upper_lashes(c, &lids, r);
}

void paint_heavy_lashes(canvas *c, rng *r) {
    eyelids lids = eyelids_draw(r);
    lids.upper = lids.level - top_of_opening(c);
    lids.lash_droop = 1;
    lids.lash_length = uniform(r, 0.5f, 1.2f);
    lids.lash_count = 30 + random_below(r, 110);
    paint_upper_lashes(c, &lids, r);
}

void paint_spectacle_lens(canvas *c, float u, rng *r) {
    spot frame = {.boxy = true, .opacity = 1, .hides_iris = true};
    frame.centre.x = u + 0.5f * bell(r);
    frame.centre.y = 0.4f + 0.35f * bell(r);
    frame.half_width = uniform(r, 3.2f, 4.4f);
    frame.half_height = uniform(r, 2, 3);
    frame.angle = 0.08f * bell(r);
    frame.hollow = uniform(r, 0.85f, 0.96f);
    frame.softness = uniform(r, 0.01f, 0.08f);
    frame.grey = chance(r, 0.75f) ? uniform(r, 0.03f, 0.3f) : 1;
    paint_spot(c, frame);
    for (int i = random_below(r, 4); i > 0; i--) {
        spot lamp = {.grey = 1.4f, .hides_iris = true, .boxy = chance(r, 0.3f)};
        lamp.centre.x = u + 1.2f * bell(r);
        lamp.centre.y = 0.9f * bell(r);
        lamp.half_width = log_uniform(r, 0.06f, 0.45f);
        lamp.half_height = lamp.half_width * uniform(r, 0.5f, 1);
        lamp.angle = uniform(r, 0, PI);
        lamp.softness = log_uniform(r, 0.02f, 0.15f);
        lamp.opacity = uniform(r, 0.5f, 1);
        paint_spot(c, lamp);
    }
}

void paint_glasses(canvas *c, rng *r) {
    const float veil = uniform(r, 0, 0.22f), veil_grey = uniform(r, 0.3f, 0.9f); /* scattered light */
    for (int i = 0; i < c->size; i++)
        c->grey[i] = mix(c->grey[i], veil_grey, veil);
    paint_spectacle_lens(c, 0, r);
}

void paint_iso_mask(canvas *c, rng *r) {
    const float kept = uniform(r, 1, 1.1f); /* the radius beyond which sclera is painted */
    for (int i = 0; i < c->size; i++)
        c->spare[i] = between_lids(c, i);
    canvas_blur(c, c->spare, uniform(r, 0.015f, 0.04f) * c->radius + 0.3f);
    for (int i = 0; i < c->size; i++) {
        const float sclera = ramp(length(c->u[i], c->v[i]), kept - 0.02f, kept + 0.04f);
        c->grey[i] = mix(128.0f / 255, mix(c->grey[i], 200.0f / 255, sclera), ramp(c->spare[i], 0.1f, 0.7f));
    }
}
