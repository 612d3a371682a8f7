#include "synth/lids.h"

#include "synth/noise.h"

eyelids eyelids_draw(rng *r) {
    eyelids lids = {.seed = (uint32_t)random_bits(r)};
    lids.half_width = uniform(r, 2.0f, 2.6f);
    lids.level = uniform(r, 0.1f, 0.4f);
    lids.slope = uniform(r, -0.14f, 0.06f);
    lids.upper = lids.level + uniform(r, 0.55f, 1.08f);
    lids.lower = uniform(r, 0.78f, 1.15f) - lids.level;
    lids.upper_skew = uniform(r, -0.3f, 0.15f);
    lids.lower_skew = uniform(r, -0.1f, 0.3f);
    lids.roundness = uniform(r, 0, 0.5f);
    lids.softness = log_uniform(r, 0.02f, 0.12f);
    lids.skin = uniform(r, 0.55f, 0.92f);
    lids.mottle = uniform(r, 0.03f, 0.14f);
    lids.wrinkles = log_uniform(r, 0.015f, 0.13f);
    lids.gloss = chance(r, 0.5f) ? uniform(r, 0, 0.6f) : 0;
    lids.crease = uniform(r, 0.2f, 0.8f);
    lids.crease_depth = chance(r, 0.75f) ? uniform(r, 0.1f, 0.5f) : 0;
    lids.rim = uniform(r, 0.1f, 0.3f);
    lids.rim_grey = uniform(r, 0.85f, 1.15f);
    lids.lash_line = uniform(r, 0.15f, 0.9f);
    lids.lash_length = uniform(r, 0.35f, 0.95f);
    lids.lash_thickness = log_uniform(r, 0.012f, 0.035f);
    lids.lash_grey = uniform(r, 0.03f, 0.22f);
    lids.lash_droop = chance(r, 0.35f) ? uniform(r, 0.3f, 1) : uniform(r, 0, 0.15f);
    lids.lash_count = 70 + random_below(r, 130);
    lids.brow = uniform(r, 2.0f, 3.3f);
    lids.brow_density = uniform(r, 0.15f, 1);
    return lids;
}

/* -1 at the inner corner, 1 at the outer. */
static inline float along(const eyelids *lids, float u) {
    return (u - lids->centre) / lids->half_width;
}

/* 1 in the middle, 0 at the corners, negative beyond them. */
static inline float arch(float t, float skew, float roundness) {
    const float held = clamp(t, -1, 1);
    return max_float(1 - t * t, -1.5f) * (1 + skew * held) * (1 + roundness * held * held);
}

static inline float corner_line(const eyelids *lids, float u) {
    return lids->level + lids->slope * (u - lids->centre);
}

float upper_margin(const eyelids *lids, float u) {
    return corner_line(lids, u) - lids->upper * arch(along(lids, u), lids->upper_skew, lids->roundness);
}

float lower_margin(const eyelids *lids, float u) {
    return corner_line(lids, u) + lids->lower * arch(along(lids, u), lids->lower_skew, lids->roundness);
}

/* `above` and `below` are distances from the two margins into the skin; `detail` fades what pixels cannot hold. */
static ALWAYS_INLINE float skin_grey(const eyelids *lids, float u, float v, float above, float below, float detail) {
    const uint32_t seed = lids->seed;
    const float t = along(lids, u), on_lids = ramp(fabsf(t), 1.25f, 0.85f);
    const float upper_side = ramp(v - corner_line(lids, u), 0.1f, -0.1f), away = mix(below, above, upper_side);
    const float broad = cloud_noise(seed, 0.45f * u, 0.6f * v), pores = noise(seed + 3, 19 * u + 5 * v, 27 * away);
    const float folds = noise(seed + 4, 1.3f * u, 7 * away + broad), fine = noise(seed + 5, 4 * u, 20 * away);
    float grey = 1 + 1.6f * lids->mottle * broad + lids->wrinkles * (folds + detail * (0.7f * fine + 0.6f * pores));
    grey += lids->gloss * detail * ramp(pores + 0.5f * fine + broad, 0.9f, 1.5f);
    grey *= 1 - 0.18f * ramp(length(0.4f * (u - lids->centre + 1), 0.6f * v), 1.6f, 0.5f); /* the socket */

    const float crease = above - lids->crease * (1 + 0.15f * broad);
    const float upper = (1 - lids->crease_depth * (0.7f * ridge(crease, 0.07f) + 0.4f * ridge(crease, 0.35f))) *
                        (1 - lids->lash_line * ramp(above + 0.05f * fine, 0.3f, 0.02f) * ramp(t, -1.1f, -0.4f));
    const float lower = mix(1, lids->rim_grey, ramp(below, lids->rim, 0.6f * lids->rim)) *
                        (1 - 0.25f * lids->lash_line * ramp(below, 0.06f, 0)) *
                        (1 - 0.3f * lids->crease_depth * ridge(below - 0.8f, 0.2f));
    return lids->skin * grey * mix(1, mix(lower, upper, upper_side), on_lids);
}

static ALWAYS_INLINE void paint_skin(canvas *canvas_to_paint, const eyelids *shape, float reach, const bool both) {
    const canvas c = *canvas_to_paint;
    const eyelids lids = *shape;
    const float detail = ramp(c.radius, 12, 60), sharpness = min_float(c.radius, 1 / lids.softness);
#pragma omp simd
    for (int i = 0; i < c.size; i++) {
        const float u = c.u[i], v = c.v[i];
        const float above = upper_margin(&lids, u) - v, below = both ? v - lower_margin(&lids, u) : -1;
        const float inside = min_float(-max_float(above, below), 1 - fabsf(along(&lids, u)) + (both ? 0.0f : 9.0f));
        const float shadow = 1 - (0.15f + 0.45f * lids.lash_line) * ramp(above, -0.28f, 0.02f);
        const float skin = skin_grey(&lids, u, v, above, max_float(below, 0), detail);
        const float painted = mix(skin, c.grey[i] * shadow, coverage(inside * sharpness));
        c.grey[i] = both ? painted : mix(painted, c.grey[i], ramp(above, 0.6f * reach, reach));
        const float free_of_lid = coverage((inside - 0.012f - 0.3f * lids.softness) * c.radius); /* and of its tears */
        c.iris[i] *= free_of_lid;
        c.open_pupil[i] *= free_of_lid;
        c.sclera[i] *= free_of_lid;
    }
}

VECTORISED void paint_upper_lid(canvas *c, const eyelids *lids, float reach) {
    paint_skin(c, lids, reach, false);
}

VECTORISED void paint_lids(canvas *c, const eyelids *lids) {
    paint_skin(c, lids, 1, true);
}

void paint_upper_lashes(canvas *c, const eyelids *lids, rng *r) {
    const float parting = uniform(r, -0.5f, 0.2f); /* lashes sweep away from here */
    for (int i = 0; i < lids->lash_count; i++) {
        const float t = uniform(r, -0.8f, 1), u = lids->centre + t * lids->half_width;
        const float clump = 0.3f * noise(lids->seed + 6, 14 * t, 0), sweep = 1.1f * (t - parting) + clump;
        const float side = sweep < 0 ? -1 : 1;
        hair h = {.thickness = lids->lash_thickness, .grey = lids->lash_grey};
        h.root = (limbus_point){u, upper_margin(lids, u) - uniform(r, 0.02f, 0.17f)};
        h.length = lids->lash_length * uniform(r, 0.4f, 1.1f) * (1 - 0.4f * square(t - 0.25f));
        if (chance(r, lids->lash_droop)) {
            h.direction = PI / 2 - 0.7f * sweep + 0.15f * bell(r);
            h.curl = -side * uniform(r, 0, 0.9f);
            h.length *= 0.75f;
        } else { /* leaves the margin sideways or downwards, then curls up */
            h.curl = -side * min_float(fabsf(sweep) + 0.2f, 1) * uniform(r, 0.5f, 1.7f);
            h.direction = -PI / 2 + 0.7f * sweep - h.curl + 0.2f * bell(r);
        }
        paint_hair(c, h);
    }
}

void paint_lower_lashes(canvas *c, const eyelids *lids, rng *r) {
    for (int i = 0; i < lids->lash_count / 3; i++) {
        const float t = uniform(r, -0.7f, 1), u = lids->centre + t * lids->half_width;
        hair h = {.thickness = 0.75f * lids->lash_thickness, .grey = lids->lash_grey + 0.05f};
        h.root = (limbus_point){u, lower_margin(lids, u) + lids->rim + uniform(r, -0.02f, 0.12f)};
        h.length = lids->lash_length * uniform(r, 0.25f, 0.75f);
        h.curl = 0.8f * t + 0.5f * bell(r);
        h.direction = PI / 2 - 0.6f * t - 0.7f * h.curl + 0.2f * bell(r);
        paint_hair(c, h);
    }
}

void paint_brow(canvas *c, const eyelids *lids, rng *r) {
    for (int i = 0; i < (int)(420 * lids->brow_density); i++) {
        const float t = uniform(r, -1.5f, 1.4f);
        hair h = {.thickness = 1.4f * lids->lash_thickness, .grey = lids->lash_grey + 0.05f, .curl = 0.4f};
        h.root = (limbus_point){lids->centre + t * lids->half_width, -lids->brow + 0.35f * t * t + 0.22f * bell(r)};
        h.length = uniform(r, 0.5f, 1.1f);
        h.direction = -0.35f + 0.45f * t + 0.2f * bell(r);
        paint_hair(c, h);
    }
}
