#include "synth/render.h"

#include "synth/lids.h"
#include "synth/noise.h"

enum { STREAM_PUPIL, STREAM_LIMBUS, STREAM_EYEBALL, STREAM_LIDS, STREAM_HAIR };

static const float RUFF = 0.009f; /* of the radius: the rim that people who label eyes count as pupil */

typedef struct {
    uint32_t seed;
    float grey, contrast, fibres; /* of the iris */
    float collarette;             /* its depth */
    float inner_tone, rim_shade;  /* inside the collarette, and towards the limbus */
    float crypts, furrows, freckles;
    float limbus_width, sclera, veins, pupil_grey;
    float bend;      /* how far from a rubber sheet the tissue moves as the pupil widens */
    uint32_t wobble; /* the seed of this capture's small deformation */
} eyeball;

pupil_shape rendered_pupil(uint64_t identity) {
    rng r = random_stream(identity, STREAM_PUPIL);
    const uint32_t seed = (uint32_t)random_bits(&r);
    const float radius = uniform(&r, 0.28f, 0.5f);
    pupil_shape pupil;
    pupil.centre.x = -0.02f + 0.02f * bell(&r);
    pupil.centre.y = -0.01f + 0.02f * bell(&r);
    for (int i = 0; i < BOUNDARY_POINTS; i++)
        pupil.radii[i] = radius * (1 + 0.025f * ring_noise(seed, (float)i / BOUNDARY_POINTS, 6, 0));
    return pupil;
}

float rendered_limbus_aspect(uint64_t identity) {
    rng r = random_stream(identity, STREAM_LIMBUS);
    return uniform(&r, 0.99f, 1.05f);
}

static eyeball eyeball_draw(rng *r) {
    eyeball e = {.seed = (uint32_t)random_bits(r)};
    e.grey = uniform(r, 0.22f, 0.52f);
    e.contrast = log_uniform(r, 0.07f, 0.2f);
    e.fibres = uniform(r, 0.3f, 1.2f);
    e.collarette = uniform(r, 0.22f, 0.42f);
    e.inner_tone = uniform(r, -0.15f, 0.2f);
    e.rim_shade = uniform(r, -0.05f, 0.3f);
    e.crypts = uniform(r, 0.1f, 0.6f);
    e.furrows = uniform(r, 0, 0.2f);
    e.freckles = uniform(r, -0.35f, 0.35f);
    e.limbus_width = uniform(r, 0.03f, 0.11f);
    e.sclera = max_float(uniform(r, 0.5f, 0.9f), 1.3f * e.grey);
    e.veins = log_uniform(r, 0.02f, 0.2f);
    e.pupil_grey = uniform(r, 0.01f, 0.11f);
    e.bend = uniform(r, 0, 1.2f);
    return e;
}

/* How much of a pattern with `cells` features to a turn an iris of `radius` pixels can show. */
static inline float resolved(float radius, float cells) {
    return clamp(4 * radius / cells - 0.5f, 0, 1);
}

static ALWAYS_INLINE float iris_grey(const eyeball *e, float depth, float turns, float radius) {
    const uint32_t seed = e->seed;
    const float t = turns + 0.006f * ring_noise(seed, turns, 23, 5 * depth);
    const float d = depth + 0.05f * ring_noise(seed + 1, turns, 31, 3 * depth);
    const float from_collarette = d - e->collarette - 0.07f * ring_noise(seed + 2, t, 19, 0);
    const float busy = 0.5f + 0.9f * ramp(fabsf(from_collarette), 0.45f, 0);
    const float blotches = ring_noise(seed + 3, t, 21, 3.3f * d), grain = ring_noise(seed + 4, t, 47, 6 * d);
    const float fine = ring_noise(seed + 5, t, 97, 13 * d) * resolved(radius, 97);
    const float fibres = ring_noise(seed + 6, t, 83, 2.5f * d) * resolved(radius, 83) +
                         ring_noise(seed + 7, t, 181, 5 * d) * resolved(radius, 181);
    float grey = 1 + e->contrast * (0.6f * ring_noise(seed + 8, t, 8, 2 * d) + 0.6f * blotches +
                                    busy * (0.7f * grain + 0.6f * fine + 0.6f * e->fibres * fibres));
    grey += e->inner_tone * ramp(from_collarette, 0.05f, -0.05f) + 0.7f * e->contrast * ridge(from_collarette, 0.07f);
    grey *= 1 - e->crypts * ramp(ring_noise(seed + 9, t, 59, 7 * d) + 0.4f * fine + 0.6f * busy, 1.2f, 1.55f);
    grey *= 1 - e->furrows * ridge(ring_noise(seed + 10, turns, 7, 11 * depth), 0.3f) * ramp(depth, 0.5f, 0.7f);
    grey *= 1 + e->freckles * ramp(grain - blotches, 1.1f, 1.5f);
    grey *= 1 - 0.4f * ramp(depth + 0.015f * fine, 0.025f, -0.01f); /* the pupil's dark ruff */
    return e->grey * grey * (1 - e->rim_shade * ramp(depth, 0.55f, 1));
}

static ALWAYS_INLINE float sclera_grey(const eyeball *e, float u, float v) {
    const float cloud = cloud_noise(e->seed + 11, 1.1f * u, 2.2f * v), distance = length(u, v);
    return e->sclera * (1 + 0.05f * cloud - 0.35f * ramp(distance, 1.3f, 2.7f) - 0.1f * ramp(distance, 1.35f, 1)) *
           (1 - e->veins * ridge(cloud, 0.05f) * ramp(distance, 1.05f, 1.6f));
}

VECTORISED static void paint_eyeball(canvas *canvas_to_paint, eyeball e) {
    const canvas c = *canvas_to_paint;
    const float pupil_radius = pupil_mean_radius(&canvas_to_paint->pupil);
    const float bend = e.bend * (pupil_radius - 0.4f), width = e.limbus_width + 0.5f / c.radius;
#pragma omp simd
    for (int i = 0; i < c.size; i++) {
        c.grey[i] = sclera_grey(&e, c.u[i], c.v[i]);
        c.iris[i] = c.limbus_disc[i] * (1 - c.pupil_disc[i]);
        c.open_pupil[i] = c.pupil_disc[i];
        c.sclera[i] = 1 - c.limbus_disc[i];
    }
    const pixel_box box = canvas_box_about(&c, (limbus_point){0, 0}, 1 + width);
    for (int y = box.y0; y < box.y1; y++)
#pragma omp simd
        for (int i = y * c.width + box.x0; i < y * c.width + box.x1; i++) {
            const float depth = clamp(c.depth[i], 0, 1.3f), wobble = ring_noise(e.wobble, c.turns[i], 7, 0);
            const float at_rest = depth + (bend + 0.06f * wobble) * depth * (1 - depth);
            const float iris = iris_grey(&e, at_rest, c.turns[i] + 0.002f * wobble, c.radius);
            const float black = coverage((-c.depth[i] * pupil_radius - RUFF) * c.radius);
            const float white = ramp(length(c.u[i], c.v[i]), 1 - width, 1 + width);
            c.grey[i] = mix(mix(iris, c.grey[i], white), e.pupil_grey, black);
        }
}

/* The lamp, mirrored in the tears along the margins and in the inner corner. */
static void paint_tear_glints(canvas *c, const eyelids *lids, rng *r) {
    const float middle = uniform(r, -0.5f, 0.5f);
    for (int i = random_below(r, 9); i > 0; i--) {
        const float u =
            chance(r, 0.25f) ? lids->centre - lids->half_width * uniform(r, 0.7f, 0.95f) : middle + 0.12f * bell(r);
        const float margin = chance(r, 0.75f) ? lower_margin(lids, u) : upper_margin(lids, u);
        spot glint = {.centre = {u, margin + 0.02f * bell(r)}, .grey = 1.3f, .opacity = 1, .hides_iris = true};
        glint.half_width = uniform(r, 0.015f, 0.07f);
        glint.half_height = uniform(r, 0.01f, 0.025f);
        paint_spot(c, glint);
    }
}

void render_eye(canvas *c, uint64_t identity, float closure, rng *random) {
    rng of_eyeball = random_stream(identity, STREAM_EYEBALL), of_lids = random_stream(identity, STREAM_LIDS);
    rng of_hair = random_stream(identity, STREAM_HAIR);
    eyeball e = eyeball_draw(&of_eyeball);
    e.wobble = (uint32_t)random_bits(random);
    paint_eyeball(c, e);

    eyelids lids = eyelids_draw(&of_lids);
    lids.skin = max_float(lids.skin, 1.25f * e.grey);
    lids.centre = 0.1f + 0.25f * bell(random);
    lids.upper += 0.08f * bell(random);
    lids.lower += 0.04f * bell(random);
    lids.lash_droop *= uniform(random, 0.6f, 1.2f);
    if (closure > 0) {
        lids.lower *= mix(1, uniform(random, 0, 1), closure);
        lids.upper = mix(lids.upper, -lids.lower, closure);
        lids.upper_skew = mix(lids.upper_skew, lids.lower_skew, closure);
        lids.lash_droop = mix(lids.lash_droop, 1, closure);
    }
    paint_lids(c, &lids);
    paint_tear_glints(c, &lids, random);
    paint_lower_lashes(c, &lids, &of_hair);
    paint_brow(c, &lids, &of_hair);
    paint_upper_lashes(c, &lids, random);
    if (closure >= 1)
        canvas_unlabel(c);
}
