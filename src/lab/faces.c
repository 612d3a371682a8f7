#include "lab/faces.h"

#include <string.h>

#include "image/image.h"
#include "iris/networks.h"
#include "lab/map_loss.h"
#include "lab/maps.h"
#include "synth/camera.h"
#include "synth/face.h"
#include "synth/obstacles.h"

static const effect_set EYE_EFFECTS = WITH(DILATION) | WITH(CATARACT) | WITH(GLINTS) | WITH(OFF_ANGLE) | WITH(ARCUS);

/* The pupils are 10 to 150 pixels apart, and the eyes anywhere: often only one is in view. */
static affine face_pose(bool mirrored, rng *r) {
    const float span = log_uniform(r, 10, chance(r, 0.5f) ? 60 : 150);
    const float across = FINDER_WIDTH / 2.0f + (chance(r, 0.3f) ? 0.3f : -0.6f) * span;
    const float x = FINDER_WIDTH / 2.0f + max_float(across, 10) * uniform(r, -1, 1);
    const float y = FINDER_HEIGHT / 2.0f + (FINDER_HEIGHT / 2.0f - 0.18f * span) * uniform(r, -1, 1);
    const float roll = (chance(r, 0.5f) ? 5 * bell(r) : uniform(r, -35, 35)) * DEGREE;
    const float narrow = uniform(r, 0.85f, 1.08f); /* as when the head turns */
    return affine_then((affine){narrow, 0, 0, 1, 0, 0}, eye_pose(x, y, span / (2 * HALF_SPAN), roll, mirrored));
}

/* The head, neck and shoulders go over the background; or else the whole photograph does. */
static void paint_real_face(canvas *c, const face_photo *face, rng *r) {
    const float dx = (face->left.x - face->right.x) / (2 * HALF_SPAN),
                dy = (face->left.y - face->right.y) / (2 * HALF_SPAN);
    const float tall = uniform(r, 0.9f, 1.1f), head = chance(r, 0.3f) ? 99 : uniform(r, 11, 16);
    const affine to_photo = {
        dx, -dy * tall, dy, dx * tall, (face->left.x + face->right.x) / 2, (face->left.y + face->right.y) / 2};
    const int level = clamp_int((int)log2f(1.4f * length(dx, dy) / c->radius + 1e-3f), 0, FACE_LEVELS - 1);
    const float shrink = 1 / (float)(1 << level), gain = log_uniform(r, 0.4f, 1.2f) / 255;
    for (int i = 0; i < c->size; i++) {
        const float weight = ramp(length(c->u[i] / head, min_float(c->v[i], 0) / (1.2f * head)), 1.05f, 0.95f);
        if (weight > 0) {
            const limbus_point p = affine_apply(to_photo, c->u[i], c->v[i]);
            const float grey =
                image_sample(&face->levels[level], (p.x + 0.5f) * shrink - 0.5f, (p.y + 0.5f) * shrink - 0.5f);
            c->grey[i] = mix(c->grey[i], gain * grey, weight);
        }
    }
}

/* Rendered eyes, open or shut, or a real near-infrared one on both sides. */
static void set_both_eyes(const dataset *data, shard *s, float reach, float shut_share, rng *r) {
    const example *real = NULL;
    dataset_pick(data, false, r, &real);
    const bool shut = chance(r, shut_share), is_eye = real && real->labelled && !shut;
    const uint64_t identity = random_bits(r);
    const effect_set effects = effects_for_training(1, r) & EYE_EFFECTS;
    const float closure = chance(r, 0.15f) ? uniform(r, 0, 1) : 0;
    for (int left = 0; left < 2; left++) {
        eye_scene scene = {.photo = is_eye ? &real->photo : NULL, .identity = identity, .closure = closure};
        scene.pose = face_eye_pose(&s->canvas, left);
        if (is_eye && !real->is_left) /* its nose is on the other side */
            scene.pose = affine_then((affine){-1, 0, 0, 1, 0, 0}, scene.pose);
        scene.effects = shut && chance(r, 0.92f) ? WITH(SHUT) : effects;
        set_eye(&s->canvas, &s->patch, scene, is_eye ? 1 : reach, r);
    }
}

static void paint_face(const dataset *data, const example *real, shard *s, rng *r) {
    canvas *c = &s->canvas;
    paint_background(data, c, r);
    if (real) {
        paint_real_face(c, &real->face, r);
        if (chance(r, 0.5f))
            set_both_eyes(data, s, uniform(r, 0.7f, 1.4f), 0.5f, r);
    } else {
        render_face(c, random_bits(r));
        set_both_eyes(data, s, 2, 0.25f, r);
    }
    if (chance(r, 0.25f)) {
        const rng same_frame = {random_bits(r)};
        for (int side = -1; side <= 1; side += 2) {
            rng copy = same_frame;
            paint_spectacle_lens(c, (float)side * HALF_SPAN, &copy);
        }
    }
    canvas_blur(c, c->grey, uniform(r, 0.25f, 0.6f));
}

/* A square, an upright or a wide picture, or a strip across the eyes, as letterboxing leaves it. */
static pixel_box draw_frame(const canvas *c, rng *r) {
    pixel_box box = {0, 0, c->width, c->height};
    const float shape = uniform(r, 0, 1);
    if (shape < 0.35f) {
        const int width = (int)uniform(r, 70, (float)c->width);
        box.x0 = clamp_int((int)(c->to_pixels.dx + (float)width * uniform(r, -0.9f, -0.1f)), 0, c->width - width);
        box.x1 = box.x0 + width;
    } else if (shape < 0.7f) {
        const int height = (int)log_uniform(r, clamp(5 * c->radius, 20, 100), (float)c->height);
        box.y0 = clamp_int((int)(c->to_pixels.dy + (float)height * uniform(r, -0.7f, -0.3f)), 0, c->height - height);
        box.y1 = box.y0 + height;
    }
    return box;
}

/* An eye whose pupil is off the picture gets no disc. */
static void mark_eye(const canvas *c, pixel_box box, limbus_point centre, float span, int map, float *labels) {
    if (centre.x < (float)box.x0 || centre.x > (float)box.x1 || centre.y < (float)box.y0 || centre.y > (float)box.y1)
        return;
    for (int y = 0; y < c->height; y++)
        for (int x = 0; x < c->width; x++)
            labels[(y * c->width + x) * FINDER_MAPS + map] =
                coverage(EYE_DISC_RADIUS * span - length((float)x - centre.x, (float)y - centre.y));
}

static pixel_box draw_face(const dataset *data, const example *real, shard *s, float *labels, rng *r) {
    canvas *c = &s->canvas;
    const bool mirrored = chance(r, 0.5f);
    canvas_place(c, face_pose(mirrored, r), &(pupil_shape){0});
    paint_face(data, real, s, r);
    const pixel_box box = draw_frame(c, r);
    const float span = 2 * HALF_SPAN * length(c->to_pixels.xx, c->to_pixels.yx);
    for (int left = 0; left < 2; left++)
        mark_eye(c, box, affine_apply(c->to_pixels, left ? HALF_SPAN : -HALF_SPAN, 0), span,
                 left != mirrored ? MAP_LEFT_EYE : MAP_RIGHT_EYE, labels);
    /* Light falls unevenly at the scale of a face, not of an iris. */
    canvas_place(c, affine_then((affine){4, 0, 0, 4, 0, 0}, c->to_pixels), &(pupil_shape){0});
    expose_wildly(c, r);
    return box;
}

/* One real eye as an iris camera frames it, which teaches its side. */
static pixel_box draw_close_up(const example *real, canvas *c, float *labels, rng *r) {
    const limbus_image *photo = &real->photo.image;
    const float zoom = uniform(r, 0.7f, 1.1f) * (float)c->height / (float)photo->height;
    const affine own = real->photo.to_pixels;
    const bool mirrored = chance(r, 0.5f);
    const float x = (float)c->width / 2 + (mirrored ? -zoom : zoom) * (own.dx - (float)photo->width / 2);
    const float y = (float)c->height / 2 + zoom * (own.dy - (float)photo->height / 2);
    eye_scene scene = {.photo = &real->photo, .pose = eye_pose(x, y, zoom * own.xx, 5 * DEGREE * bell(r), mirrored)};
    scene.effects = effects_for_training(0.7f, r);
    compose_eye(c, &scene, r);
    const pixel_box box = frame_bounds(c);
    mark_eye(c, box, (limbus_point){x, y}, 2 * HALF_SPAN * c->radius,
             real->is_left != mirrored ? MAP_LEFT_EYE : MAP_RIGHT_EYE, labels);
    return box;
}

static void draw_samples(const void *data, bool held_out, rng *r, shard *s) {
    canvas *c = &s->canvas;
    const size_t size = nn_size(s->output);
    for (int sample = 0; sample < s->count; sample++) {
        float *labels = memset(s->labels + sample * map_label_floats(s->output), 0, size * sizeof(float));
        labels[size] = labels[size + 1] = 1;
        const example *picked;
        const source_kind kind = dataset_pick(data, held_out, r, &picked)->kind;
        pixel_box box;
        if (kind == SOURCE_FACES || kind == SOURCE_RENDERED) {
            box = draw_face(data, picked, s, labels, r);
        } else if (kind == SOURCE_EYES) {
            box = draw_close_up(picked, c, labels, r);
        } else {
            paint_eyeless(picked, c, face_pose(false, r), r);
            box = draw_frame(c, r);
        }
        develop_input(c, box, s->inputs + (size_t)sample * c->size);
    }
}

objective finder_objective(const dataset *data) {
    return (objective){data, map_label_floats((nn_shape){FINDER_HEIGHT, FINDER_WIDTH, FINDER_MAPS}), draw_samples,
                       map_loss};
}
