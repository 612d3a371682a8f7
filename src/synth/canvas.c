#include "synth/canvas.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/status.h"
#include "image/image.h"

enum { MAX_BLUR_REACH = 96, HAIR_SEGMENTS = 6, SUM_LANES = 64 };
static const float NEAR_IRIS = 1.7f; /* radii from the pupil's centre */

limbus_status canvas_new(int width, int height, canvas *c) {
    *c = (canvas){0};
    TRY(image_check_size(width, height));
    *c = (canvas){.width = width, .height = height, .size = width * height};
    float **planes[] = {&c->grey, &c->iris, &c->open_pupil, &c->clear, &c->pupil_disc, &c->limbus_disc, &c->frame,
                        &c->u,    &c->v,    &c->depth,      &c->turns, &c->scratch,    &c->spare,       &c->sclera};
    const size_t spacing = round_to_vector(c->size) + 5 * VECTOR_FLOATS; /* keeps planes off the same cache sets */
    float *memory = floats_new(spacing * COUNT(planes));
    if (!memory)
        return FAIL_PLAIN(LIMBUS_NO_MEMORY);
    for (int i = 0; i < COUNT(planes); i++)
        *planes[i] = memory + i * spacing;
    return LIMBUS_OK;
}

void canvas_free(canvas *c) {
    free(c->grey);
    *c = (canvas){0};
}

affine eye_pose(float x, float y, float radius, float roll, bool mirrored) {
    const float cosine = radius * cosf(roll), sine = radius * sinf(roll), flip = mirrored ? -1 : 1;
    return (affine){flip * cosine, -sine, flip * sine, cosine, x, y};
}

/* atan2 in turns, 0 to 1, to a hundredth of a degree; unlike libm's, it vectorises. */
static inline float turns_of(float x, float y) {
    const float ratio = min_float(fabsf(x), fabsf(y)) / (max_float(fabsf(x), fabsf(y)) + 1e-12f), s = ratio * ratio;
    float turns = (((-0.0464965f * s + 0.1593142f) * s - 0.3276228f) * s * ratio + ratio) / TURN;
    turns = fabsf(y) > fabsf(x) ? 0.25f - turns : turns;
    turns = x < 0 ? 0.5f - turns : turns;
    return y < 0 ? 1 - turns : turns;
}

/* From `from`, inside the unit circle, to that circle along a unit vector. */
static inline float distance_to_limbus(limbus_point from, float dx, float dy) {
    const float along = from.x * dx + from.y * dy;
    return sqrtf(along * along + 1 - from.x * from.x - from.y * from.y) - along;
}

VECTORISED void canvas_place(canvas *c, affine to_pixels, const pupil_shape *pupil) {
    c->to_pixels = to_pixels;
    c->radius = sqrtf(fabsf(to_pixels.xx * to_pixels.yy - to_pixels.xy * to_pixels.yx));
    c->pupil = *pupil;
    const affine to_eye = affine_inverse(to_pixels);
    const canvas at = *c;
    for (int y = 0; y < at.height; y++)
#pragma omp simd
        for (int x = 0; x < at.width; x++) {
            const int i = y * at.width + x;
            at.u[i] = to_eye.xx * (float)x + to_eye.xy * (float)y + to_eye.dx;
            at.v[i] = to_eye.yx * (float)x + to_eye.yy * (float)y + to_eye.dy;
            at.depth[i] = FAR_FROM_IRIS;
            at.turns[i] = at.pupil_disc[i] = at.limbus_disc[i] = 0;
            at.clear[i] = at.frame[i] = 1;
        }
    const pixel_box near = canvas_box_about(c, pupil->centre, NEAR_IRIS);
    for (int y = near.y0; y < near.y1; y++)
#pragma omp simd
        for (int i = y * at.width + near.x0; i < y * at.width + near.x1; i++) {
            const float u = at.u[i], v = at.v[i];
            const float du = u - at.pupil.centre.x, dv = v - at.pupil.centre.y, distance = length(du, dv) + 1e-9f;
            const float turns = turns_of(du, dv), inner = around(at.pupil.radii, turns);
            const float outer = distance_to_limbus(at.pupil.centre, du / distance, dv / distance);
            const float depth = (distance - inner) / (distance < inner ? inner : max_float(outer - inner, 0.02f));
            at.turns[i] = turns;
            at.depth[i] = distance < NEAR_IRIS ? depth : FAR_FROM_IRIS;
            at.pupil_disc[i] = coverage((inner - distance) * at.radius);
            at.limbus_disc[i] = coverage((1 - length(u, v)) * at.radius);
        }
}

void canvas_unlabel(canvas *c) {
    float *labels[] = {c->iris, c->open_pupil, c->sclera, c->pupil_disc, c->limbus_disc};
    for (int i = 0; i < COUNT(labels); i++)
        memset(labels[i], 0, c->size * sizeof(float));
}

float pupil_mean_radius(const pupil_shape *pupil) {
    float sum = 0;
    for (int i = 0; i < BOUNDARY_POINTS; i++)
        sum += pupil->radii[i];
    return sum / BOUNDARY_POINTS;
}

limbus_point iris_point(const canvas *c, float depth, float turns) {
    const float dx = cosf(turns * TURN), dy = sinf(turns * TURN);
    const float distance = mix(around(c->pupil.radii, turns), distance_to_limbus(c->pupil.centre, dx, dy), depth);
    return (limbus_point){c->pupil.centre.x + distance * dx, c->pupil.centre.y + distance * dy};
}

float canvas_sample(const canvas *c, const float *values, float u, float v) {
    const limbus_point p = affine_apply(c->to_pixels, u, v);
    return plane_sample((plane){values, c->width, c->height, 1}, p.x, p.y);
}

VECTORISED float canvas_mean(const canvas *c, const float *label, float otherwise) {
    float sums[SUM_LANES] = {0}, areas[SUM_LANES] = {0}, sum = 0, area = 0;
    int at = 0;
    for (; at + SUM_LANES <= c->size; at += SUM_LANES)
        for (int lane = 0; lane < SUM_LANES; lane++) {
            sums[lane] += label[at + lane] * c->grey[at + lane];
            areas[lane] += label[at + lane];
        }
    for (int lane = 0; lane < SUM_LANES; lane++) {
        const float last = at + lane < c->size ? label[at + lane] : 0;
        sum += sums[lane] + (last ? last * c->grey[at + lane] : 0);
        area += areas[lane] + last;
    }
    return area > 1 ? sum / area : otherwise;
}

VECTORISED void canvas_export(const canvas *c, const float *values, const limbus_image *image) {
    const int width = c->width;
    for (int y = 0; y < c->height; y++) {
        uint8_t *restrict row = image_row(image, y);
        for (int x = 0; x < width; x++)
            row[x] = (uint8_t)(255 * clamp(values[y * width + x], 0, 1) + 0.5f);
    }
}

VECTORISED void canvas_blur(canvas *c, float *values, float sigma) {
    const int width = c->width, height = c->height, reach = min_int((int)(2.5f * sigma + 1), MAX_BLUR_REACH);
    float weights[2 * MAX_BLUR_REACH + 1] = {0}, total = 0;
    for (int k = -reach; k <= reach; k++)
        total += weights[k + reach] = expf(-0.5f * square((float)k / sigma));
    for (int y = 0; y < height; y++) {
        float *restrict out = memset(c->scratch + y * width, 0, width * sizeof(float));
        for (int k = -reach; k <= reach; k++) {
            const float *in = values + clamp_int(y + k, 0, height - 1) * width, weight = weights[k + reach] / total;
            for (int x = 0; x < width; x++)
                out[x] += weight * in[x];
        }
    }
    for (int y = 0; y < height; y++) {
        const float *in = c->scratch + y * width;
        float *restrict out = memset(values + y * width, 0, width * sizeof(float));
        for (int k = -reach; k <= reach; k++) {
            const float weight = weights[k + reach] / total;
            const int first = clamp_int(-k, 0, width), end = clamp_int(width - k, 0, width);
            for (int x = 0; x < first; x++)
                out[x] += weight * in[0];
            for (int x = first; x < end; x++)
                out[x] += weight * in[x + k];
            for (int x = end; x < width; x++)
                out[x] += weight * in[width - 1];
        }
    }
}

pixel_box canvas_box(const canvas *c, limbus_point p, limbus_point q, float margin) {
    return (pixel_box){(int)clamp(min_float(p.x, q.x) - margin + 1, 0, (float)c->width),
                       (int)clamp(min_float(p.y, q.y) - margin + 1, 0, (float)c->height),
                       (int)clamp(max_float(p.x, q.x) + margin + 1, 0, (float)c->width),
                       (int)clamp(max_float(p.y, q.y) + margin + 1, 0, (float)c->height)};
}

pixel_box canvas_box_about(const canvas *c, limbus_point centre, float radius) {
    const affine m = c->to_pixels;
    const limbus_point p = affine_apply(m, centre.x, centre.y);
    const float across = radius * length(m.xx, m.xy), down = radius * length(m.yx, m.yy);
    const pixel_box box =
        canvas_box(c, (limbus_point){p.x - across, p.y - down}, (limbus_point){p.x + across, p.y + down}, 2);
    /* Whole vectors are quicker than a ragged end. */
    const int width = min_int((int)round_to_vector(box.x1 - box.x0), c->width),
              left = min_int(box.x0, c->width - width);
    return (pixel_box){left, box.y0, left + width, box.y1};
}

VECTORISED void paint_spot(canvas *canvas_to_paint, spot s) {
    const canvas copy = *canvas_to_paint, *c = &copy;
    const limbus_point centre = affine_apply(c->to_pixels, s.centre.x, s.centre.y);
    const float edge = max_float(s.softness, 0.7f / c->radius), narrow = min_float(s.half_width, s.half_height);
    const float reach = 1.3f * max_float(s.half_width, s.half_height) * (1 + edge / narrow) * c->radius + 1;
    const float cosine = cosf(s.angle), sine = sinf(s.angle), opacity = s.opacity * min_float(narrow / edge * 1.5f, 1);
    const pixel_box box = canvas_box(c, centre, centre, reach);
    /* The choices are made into numbers, so that the loop has no branch. */
    const float *within = s.within ? s.within : c->frame, anywhere = s.within ? 0 : 1, boxiness = s.boxy ? 1 : 0;
    const float hollow = s.hollow > 0 ? s.hollow : -2 * edge / narrow, hiding = s.hides_iris ? 1.6f : 0;
    for (int y = box.y0; y < box.y1; y++)
#pragma omp simd
        for (int i = y * c->width + box.x0; i < y * c->width + box.x1; i++) {
            const float du = c->u[i] - s.centre.x, dv = c->v[i] - s.centre.y;
            const float a = (cosine * du + sine * dv) / s.half_width, b = (cosine * dv - sine * du) / s.half_height;
            const float distance = sqrtf(mix(a * a + b * b, length(a * a, b * b), boxiness));
            const float cover = ramp((1 - distance) * narrow, -edge, edge) * max_float(within[i], anywhere) *
                                ramp((distance - hollow) * narrow, -edge, edge);
            c->grey[i] = mix(c->grey[i], s.grey, cover * opacity);
            c->clear[i] *= 1 - min_float(hiding * cover * opacity, 1);
        }
}

static void paint_segment(canvas *c, limbus_point from, limbus_point to, float width, float grey) {
    const float dx = to.x - from.x, dy = to.y - from.y, span = length(dx, dy) + 1e-6f;
    const float half = max_float(width, 1) / 2, opacity = min_float(width, 1);
    const pixel_box box = canvas_box(c, from, to, half + 0.5f);
    for (int y = box.y0; y < box.y1; y++)
        for (int x = box.x0; x < box.x1; x++) {
            const float along = (((float)x - from.x) * dx + ((float)y - from.y) * dy) / span;
            const float across = (((float)x - from.x) * dy - ((float)y - from.y) * dx) / span;
            const float cover = opacity * coverage(half - fabsf(across)) * (coverage(along) - coverage(along - span));
            c->grey[y * c->width + x] = mix(c->grey[y * c->width + x], grey, cover);
            c->clear[y * c->width + x] *= 1 - min_float(1.3f * cover, 1);
        }
}

void paint_hair(canvas *c, hair h) {
    const int segments = clamp_int((int)(h.length * c->radius / 3), 2, HAIR_SEGMENTS);
    limbus_point tip = h.root;
    for (int i = 0; i < segments; i++) {
        const float share = ((float)i + 0.5f) / (float)segments, direction = h.direction + h.curl * share;
        const limbus_point from = affine_apply(c->to_pixels, tip.x, tip.y);
        tip.x += cosf(direction) * h.length / (float)segments;
        tip.y += sinf(direction) * h.length / (float)segments;
        paint_segment(c, from, affine_apply(c->to_pixels, tip.x, tip.y),
                      h.thickness * c->radius * (1 - 0.8f * share * share), h.grey);
    }
}
