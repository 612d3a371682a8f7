#include "synth/camera.h"

#include <string.h>

#include "synth/noise.h"

/* Sets the iris's mean to `gain` times what it was, and keeps `pattern` of its fine contrast. */
VECTORISED static void regrade_iris(canvas *c, float gain, float pattern, rng *r) {
    const float mean = canvas_mean(c, c->iris, 0.3f), fade = uniform(r, 0.02f, 0.12f);
    memcpy(c->spare, c->iris, c->size * sizeof(float));
    canvas_blur(c, c->spare, 0.02f * c->radius + 0.2f); /* a sharp edge would give the label away */
#pragma omp simd
    for (int i = 0; i < c->size; i++) {
        const float weight = max_float(c->spare[i], c->open_pupil[i]) * ramp(length(c->u[i], c->v[i]), 1.02f, 1 - fade);
        const float flat = mix(c->grey[i], mean, (1 - pattern) * c->iris[i] * c->clear[i]);
        c->grey[i] = mix(c->grey[i], gain * flat, weight * ramp(c->grey[i], 1, 0.85f));
    }
}

VECTORISED static void lift_pupil(canvas *c, float grey) {
    for (int i = 0; i < c->size; i++)
        c->grey[i] = mix(c->grey[i], max_float(c->grey[i], grey), c->open_pupil[i]);
}

void retone_iris(canvas *c, rng *r) {
    const float gain = log_uniform(r, 0.5f, 1.35f);
    regrade_iris(c, gain, uniform(r, 0.35f, 1.3f), r);
    lift_pupil(c, canvas_mean(c, c->iris, 0.3f) * uniform(r, 0, 0.65f));
}

VECTORISED void light_visibly(canvas *c, rng *r) {
    const float gain = log_uniform(r, 0.18f, 1.1f);
    regrade_iris(c, gain, uniform(r, 0.2f, 1), r);
    lift_pupil(c, canvas_mean(c, c->iris, 0.3f) * uniform(r, 0, 0.7f));
    const uint32_t seed = (uint32_t)random_bits(r);
    const float room = uniform(r, 0, 0.12f), blotches = uniform(r, 0, 0.3f), scale = log_uniform(r, 1, 4);
    const float skin = log_uniform(r, 0.5f, 1.1f);
#pragma omp simd
    for (int i = 0; i < c->size; i++) {
        const float cloud = cloud_noise(seed, scale * c->u[i], scale * c->v[i]);
        const float cornea = min_float(c->iris[i] + c->open_pupil[i], 1), outside = 1 - cornea;
        c->grey[i] *= 1 + outside * (blotches * cloud + (skin - 1) * ramp(fabsf(c->v[i]), 0.6f, 1));
        c->grey[i] += cornea * room * ramp(cloud, -0.3f, 0.6f);
    }
    for (int i = random_below(r, 3); i > 0; i--) {
        spot mirrored = {.grey = 1.1f, .hides_iris = true, .within = c->limbus_disc, .boxy = chance(r, 0.6f)};
        mirrored.centre.x = 0.3f * bell(r);
        mirrored.centre.y = 0.3f * bell(r);
        mirrored.half_width = log_uniform(r, 0.04f, 0.22f);
        mirrored.half_height = mirrored.half_width * uniform(r, 0.4f, 1.2f);
        mirrored.softness = log_uniform(r, 0.01f, 0.06f);
        mirrored.opacity = uniform(r, 0.25f, 1);
        paint_spot(c, mirrored);
    }
}

VECTORISED void add_noise(canvas *c, float deviation, rng *r) {
    const uint32_t seed = (uint32_t)random_bits(r);
    const int size = c->size;
    float *grey = c->grey;
    for (int i = 0; i < size; i++)
        grey[i] += deviation * (lattice_value(seed, i, 0) + lattice_value(seed, i, 1) + lattice_value(seed, i, 2));
}

VECTORISED static void light_unevenly(canvas *canvas_to_paint, float gain, float unevenness, rng *r) {
    const canvas c = *canvas_to_paint;
    const uint32_t seed = (uint32_t)random_bits(r);
    const float scale = log_uniform(r, 0.2f, 0.7f), dark_corners = unevenness * uniform(r, 0, 1.2f);
    const float falloff = log_uniform(r, 2, 6);
#pragma omp simd
    for (int i = 0; i < c.size; i++)
        c.grey[i] *= gain * (1 + unevenness * noise(seed, scale * c.u[i] + 0.5f, scale * c.v[i] + 0.5f)) *
                     (1 - dark_corners * ramp(length(c.u[i], c.v[i]), 0.8f, falloff));
}

void expose_steadily(canvas *c, rng *r) {
    light_unevenly(c, uniform(r, 0.88f, 1.12f), 0.12f, r);
    canvas_blur(c, c->grey, 0.3f + uniform(r, 0.002f, 0.01f) * c->radius);
    add_noise(c, uniform(r, 0.004f, 0.012f), r);
}

VECTORISED static void apply_tone_curve(canvas *c, rng *r) {
    enum { KNOTS = 64 };
    const float gamma = log_uniform(r, 0.55f, 1.9f), s_shape = uniform(r, -0.4f, 0.7f);
    const float black = chance(r, 0.4f) ? uniform(r, 0, 0.2f) : 0, white = uniform(r, 0.8f, 1.1f);
    float curve[KNOTS + 1];
    for (int i = 0; i <= KNOTS; i++) {
        const float level = powf((float)i / KNOTS, gamma);
        curve[i] = mix(black, white, mix(level, ramp(level, 0, 1), s_shape));
    }
#pragma omp simd
    for (int i = 0; i < c->size; i++) {
        const float position = clamp(c->grey[i], 0, 0.9999f) * KNOTS;
        c->grey[i] = mix(curve[(int)position], curve[(int)position + 1], position - (float)(int)position);
    }
}

VECTORISED static void sharpen(canvas *c, rng *r) {
    const float amount = uniform(r, 0.3f, 1.5f);
    memcpy(c->spare, c->grey, c->size * sizeof(float));
    canvas_blur(c, c->spare, uniform(r, 0.7f, 2));
    for (int i = 0; i < c->size; i++)
        c->grey[i] += amount * (c->grey[i] - c->spare[i]);
}

void expose_wildly(canvas *c, rng *r) {
    const float gain = log_uniform(r, 0.65f, 1.6f);
    light_unevenly(c, gain, uniform(r, 0, 0.55f), r);
    if (chance(r, 0.45f))
        canvas_blur(c, c->grey, 0.25f + log_uniform(r, 0.004f, 0.04f) * c->radius);
    apply_tone_curve(c, r);
    add_noise(c, log_uniform(r, 0.001f, 0.022f), r);
    if (chance(r, 0.2f))
        sharpen(c, r);
    else if (chance(r, 0.2f)) /* grain wider than a pixel, as after enlarging or compression */
        canvas_blur(c, c->grey, uniform(r, 0.5f, 0.9f));
}

/* Adds `gain` times the picture moved by whole pixels; edges repeat. */
static ALWAYS_INLINE void add_moved(canvas *c, const float *still, int right, int down, float gain) {
    const int width = c->width, first = clamp_int(-right, 0, width), end = clamp_int(width - right, 0, width);
    for (int y = 0; y < c->height; y++) {
        const float *in = still + clamp_int(y + down, 0, c->height - 1) * width;
        float *restrict out = c->grey + y * width;
        for (int x = 0; x < first; x++)
            out[x] += gain * in[0];
        for (int x = first; x < end; x++)
            out[x] += gain * in[x + right];
        for (int x = end; x < width; x++)
            out[x] += gain * in[width - 1];
    }
}

VECTORISED void blur_by_motion(canvas *c, rng *r) {
    const float angle = uniform(r, 0, PI), travel = uniform(r, 0.04f, 0.14f) * c->radius;
    const float dx = travel * cosf(angle), dy = travel * sinf(angle);
    const int taps = clamp_int((int)travel, 2, 12);
    const float *still = memcpy(c->spare, c->grey, c->size * sizeof(float));
    memset(c->grey, 0, c->size * sizeof(float));
    for (int tap = 0; tap < taps; tap++) {
        const float time = ((float)tap + 0.5f) / (float)taps - 0.5f;
        const int right = floor_int(time * dx), down = floor_int(time * dy);
        const float across = time * dx - (float)right, below = time * dy - (float)down;
        for (int corner = 0; corner < 4; corner++)
            add_moved(c, still, right + corner % 2, down + corner / 2,
                      (corner % 2 ? across : 1 - across) * (corner / 2 ? below : 1 - below) / (float)taps);
    }
}

void expose_at_night(canvas *c, rng *r) {
    const float gain = uniform(r, 0.25f, 0.6f);
    light_unevenly(c, gain, 0.3f, r);
    add_noise(c, gain * uniform(r, 0.02f, 0.055f), r);
}
