#include "synth/disease.h"

#include "synth/noise.h"

void resize_pupil(pupil_shape *pupil, float mean_radius) {
    const float factor = mean_radius / pupil_mean_radius(pupil);
    for (int i = 0; i < BOUNDARY_POINTS; i++)
        pupil->radii[i] *= factor;
}

void make_pupil_oval(pupil_shape *pupil, rng *r) {
    const float axis = uniform(r, 0, PI), amount = uniform(r, 0.04f, 0.18f), lumps = uniform(r, 0, 0.06f);
    const uint32_t seed = (uint32_t)random_bits(r);
    for (int i = 0; i < BOUNDARY_POINTS; i++) {
        const float turns = (float)i / BOUNDARY_POINTS;
        pupil->radii[i] *= 1 + amount * cosf(2 * (turns * TURN - axis)) + lumps * ring_noise(seed, turns, 9, 0);
    }
}

void make_pupil_peaked(pupil_shape *pupil, rng *r) {
    const float towards = uniform(r, 0, 1), height = uniform(r, 0.06f, 0.22f), width = uniform(r, 0.1f, 0.2f);
    for (int i = 0; i < BOUNDARY_POINTS; i++) {
        const float apart = fabsf(remainderf((float)i / BOUNDARY_POINTS - towards, 1));
        pupil->radii[i] += height * square(max_float(1 - apart / width, 0));
    }
}

void move_pupil_off_centre(pupil_shape *pupil, rng *r) {
    const float angle = uniform(r, 0, TURN), distance = uniform(r, 0.04f, 0.2f);
    pupil->centre.x += distance * cosf(angle);
    pupil->centre.y += distance * sinf(angle);
}

void confine_pupil(pupil_shape *pupil) {
    const float offset = length(pupil->centre.x, pupil->centre.y);
    float reach = 0;
    for (int i = 0; i < BOUNDARY_POINTS; i++)
        reach = max_float(reach, pupil->radii[i]);
    if (offset + reach > 0.88f)
        resize_pupil(pupil, pupil_mean_radius(pupil) * (0.88f - offset) / reach);
}

/* From a faint haze to a white, mature lens; with a denser nucleus, cortical spokes, and the iris's shadow. */
VECTORISED void paint_cataract(canvas *canvas_to_paint, rng *r) {
    const canvas c = *canvas_to_paint;
    const uint32_t seed = (uint32_t)random_bits(r);
    const float iris = canvas_mean(&c, c.iris, 0.3f);
    const float grey = chance(r, 0.5f) ? uniform(r, 0.3f, 0.9f) : iris * uniform(r, 0.35f, 1.7f);
    const float clouds = uniform(r, 0.03f, 0.35f), scale = log_uniform(r, 2, 8), nucleus = uniform(r, -0.2f, 0.55f);
    const float spokes = chance(r, 0.3f) ? uniform(r, 0.1f, 0.45f) : 0, shadow = uniform(r, 0, 0.6f);
    const float tilt_u = 0.25f * bell(r), tilt_v = 0.25f * bell(r), old_glints = chance(r, 0.5f) ? 1 : 0;
    const pixel_box box = canvas_box_about(&c, (limbus_point){0, 0}, 1);
    for (int y = box.y0; y < box.y1; y++)
#pragma omp simd
        for (int i = y * c.width + box.x0; i < y * c.width + box.x1; i++) {
            const float outwards = 1 + c.depth[i];
            float lens =
                1 + clouds * cloud_noise(seed, scale * c.u[i], scale * c.v[i]) + tilt_u * c.u[i] + tilt_v * c.v[i];
            lens += spokes * ring_noise(seed + 3, c.turns[i], 17, outwards) * ramp(outwards, 0.15f, 0.8f);
            lens *= (1 - nucleus * ramp(outwards, 0.1f, 1)) * (1 - shadow * ramp(outwards, 0.88f, 1));
            c.grey[i] = mix(c.grey[i], max_float(grey * lens, old_glints * c.grey[i]), c.open_pupil[i] * c.clear[i]);
        }
}

/* A pale ring in the cornea, often parted from the limbus by a clear band. */
VECTORISED void paint_arcus(canvas *canvas_to_paint, rng *r) {
    const canvas c = *canvas_to_paint;
    const uint32_t seed = (uint32_t)random_bits(r);
    const float outer = uniform(r, 0.92f, 1.05f), width = uniform(r, 0.14f, 0.36f), density = uniform(r, 0.25f, 0.85f);
    const float grey = canvas_mean(&c, c.iris, 0.3f) + uniform(r, 0.1f, 0.35f);
    const pixel_box box = canvas_box_about(&c, (limbus_point){0, 0}, 1.1f);
    for (int y = box.y0; y < box.y1; y++)
#pragma omp simd
        for (int i = y * c.width + box.x0; i < y * c.width + box.x1; i++) {
            const float distance = length(c.u[i], c.v[i]), uneven = ring_noise(seed, c.turns[i], 5, 0);
            const float ring = ramp(distance, outer - width * (1 + 0.2f * uneven), outer - 0.35f * width) *
                               ramp(distance, outer + 0.04f, outer - 0.05f);
            c.grey[i] = mix(c.grey[i], grey, density * (0.85f + 0.15f * uneven) * ring * c.iris[i] * c.clear[i]);
        }
}

/* Ragged patches where the iris has lost its pigment and most of its pattern. */
void paint_atrophy(canvas *c, rng *r) {
    const float iris = canvas_mean(c, c->iris, 0.3f);
    for (int patches = 1 + random_below(r, 2); patches > 0; patches--) {
        const uint32_t seed = (uint32_t)random_bits(r);
        const float depth = uniform(r, 0.1f, 0.8f), size = uniform(r, 0.12f, 0.32f);
        const limbus_point centre = iris_point(c, depth, uniform(r, 0, 1));
        const float grey = iris * (chance(r, 0.7f) ? uniform(r, 1.2f, 1.7f) : uniform(r, 0.5f, 0.8f));
        for (int i = 0; i < c->size; i++) {
            const float distance = length(c->u[i] - centre.x, c->v[i] - centre.y) / size;
            if (distance > 1.5f)
                continue;
            const float strands = ring_noise(seed, c->turns[i], 70, 3 * c->depth[i]);
            const float patch = ramp(distance + 0.4f * cloud_noise(seed, 7 * c->u[i], 7 * c->v[i]), 1.1f, 0.6f);
            c->grey[i] = mix(c->grey[i], grey * (1 + 0.15f * strands), 0.75f * patch * c->iris[i] * c->clear[i]);
        }
    }
}

/* A hole near the iris's root, usually in its upper half, as dark as the pupil. */
void paint_iridectomy(canvas *c, rng *r) {
    const float turns = uniform(r, 0.45f, 1.05f);
    spot hole = {.angle = turns * TURN, .softness = 0.015f, .opacity = 1, .hides_iris = true, .within = c->iris};
    hole.centre = iris_point(c, uniform(r, 0.65f, 0.85f), turns);
    hole.half_width = uniform(r, 0.05f, 0.15f);
    hole.half_height = uniform(r, 0.04f, 0.12f);
    hole.grey = uniform(r, 0.02f, 0.1f);
    paint_spot(c, hole);
}

/* A plastic lens is flatter and shinier than the natural one: it gives large, bright images of the lamp. */
void paint_implant_reflections(canvas *c, rng *r) {
    const float radius = pupil_mean_radius(&c->pupil);
    for (int i = 1 + random_below(r, 3); i > 0; i--) {
        const bool is_rim = chance(r, 0.25f); /* of the lens, or of the opening in its capsule */
        spot s = {.centre = c->pupil.centre, .within = c->open_pupil, .hollow = is_rim ? 0.9f : 0};
        s.centre.x += (is_rim ? 0.15f : 0.4f) * radius * bell(r);
        s.centre.y += (is_rim ? 0.15f : 0.4f) * radius * bell(r);
        s.half_width = radius * (is_rim ? uniform(r, 0.7f, 1) : uniform(r, 0.12f, 0.6f));
        s.half_height = s.half_width * uniform(r, is_rim ? 0.9f : 0.5f, 1);
        s.angle = uniform(r, 0, PI);
        s.softness = log_uniform(r, 0.01f, 0.1f);
        s.grey = 1.2f;
        s.opacity = uniform(r, 0.15f, is_rim ? 0.4f : 1);
        paint_spot(c, s);
    }
}

/* Air in the front chamber: it rises, and shows as a pale disc with a dark rim and its own glint. */
void paint_bubbles(canvas *c, rng *r) {
    for (int i = 0; i < c->size; i++)
        c->spare[i] = min_float(c->iris[i] + c->open_pupil[i], 1);
    for (int i = 1 + random_below(r, 3); i > 0; i--) {
        const float radius = log_uniform(r, 0.05f, 0.26f), depth = uniform(r, 0, 0.7f);
        spot s = {.half_width = radius, .half_height = radius, .within = c->spare};
        s.centre = iris_point(c, depth, uniform(r, 0.45f, 1.05f));
        s.grey = uniform(r, 0.3f, 0.8f);
        s.opacity = 0.65f;
        s.hides_iris = true;
        paint_spot(c, s);
        s.hollow = 0.8f;
        s.grey = chance(r, 0.7f) ? 0.08f : 1;
        paint_spot(c, s);
        s.centre.x += 0.3f * radius * uniform(r, -1, 1);
        s.half_width = s.half_height = 0.2f * radius;
        s.hollow = 0;
        s.grey = 1.6f;
        paint_spot(c, s);
    }
}
