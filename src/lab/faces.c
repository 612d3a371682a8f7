#include "lab/faces.h"

#include <string.h>

#include "image/image.h"
#include "iris/networks.h"
#include "lab/map_loss.h"
#include "lab/maps.h"
#include "synth/camera.h"
#include "synth/face.h"
#include "synth/obstacles.h"
#include "synth/sampling.h"

static const effect_set EYE_EFFECTS = WITH(DILATION) | WITH(CATARACT) | WITH(GLINTS) | WITH(OFF_ANGLE) | WITH(ARCUS);

/* In a view of FINDER_HEIGHT rows the pupils are 10 to 150 pixels apart, and in a taller one half as much more as it
 * has rows. The eyes are anywhere: often only one is in view. */
static affine face_pose(const canvas *c, bool mirrored, rng *r) {
    const float width = (float)c->width, height = (float)c->height;
    const float span = log_uniform(r, 10, chance(r, 0.5f) ? 60 : 150) * (1 + height / FINDER_HEIGHT) / 2;
    const float across = width / 2 + (chance(r, 0.3f) ? 0.3f : -0.6f) * span;
    const float x = width / 2 + max_float(across, 10) * uniform(r, -1, 1);
    const float y = height / 2 + (height / 2 - 0.18f * span) * uniform(r, -1, 1);
    const float roll = (chance(r, 0.5f) ? 5 * bell(r) : uniform(r, -35, 35)) * DEGREE;
    const float narrow = uniform(r, 0.85f, 1.08f); /* as when the head turns */
    return affine_then((affine){narrow, 0, 0, 1, 0, 0}, eye_pose(x, y, span / (2 * HALF_SPAN), roll, mirrored));
}

/* Head and shoulders, upright. */
static affine portrait_pose(const canvas *c, bool mirrored, rng *r) {
    const float height = (float)c->height, span = height * log_uniform(r, 0.12f, 0.24f);
    const float x = (float)c->width / 2 + 0.05f * height * bell(r), y = height * (0.46f + 0.04f * bell(r));
    return eye_pose(x, y, span / (2 * HALF_SPAN), 4 * DEGREE * bell(r), mirrored);
}

/* The head, neck and shoulders go over the background; or else the whole photograph does. */
VECTORISED static void paint_real_face(canvas *c, const face_photo *face, rng *r) {
    const float dx = (face->left.x - face->right.x) / (2 * HALF_SPAN),
                dy = (face->left.y - face->right.y) / (2 * HALF_SPAN);
    const float tall = uniform(r, 0.9f, 1.1f), head = chance(r, 0.3f) ? 99 : uniform(r, 11, 16);
    const affine to_photo = {
        dx, -dy * tall, dy, dx * tall, (face->left.x + face->right.x) / 2, (face->left.y + face->right.y) / 2};
    const int level = clamp_int((int)log2f(1.4f * length(dx, dy) / c->radius + 1e-3f), 0, FACE_LEVELS - 1);
    const float shrink = 1 / (float)(1 << level), gain = log_uniform(r, 0.4f, 1.2f);
    const affine to_level = affine_then(to_photo, (affine){shrink, 0, 0, shrink, (shrink - 1) / 2, (shrink - 1) / 2});
    for (int first = 0; first < c->size; first += POINT_RUN) {
        point_run points;
        float photo[POINT_RUN], *grey = c->grey + first;
        const float *u = c->u + first, *v = c->v + first;
        points_of_pixels(c, first, to_level, &points);
        sample_points(&face->levels[level], &points, 1, photo);
#pragma omp simd
        for (int i = 0; i < points.count; i++)
            grey[i] = mix(grey[i], gain * photo[i],
                          ramp(length(u[i], min_float(v[i], 0) / 1.2f), 1.05f * head, 0.95f * head));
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

static void paint_face(const dataset *data, const example *real, bool as_taken, shard *s, rng *r) {
    canvas *c = &s->canvas;
    paint_background(data, c, r);
    if (real) {
        paint_real_face(c, &real->face, r);
        if (!as_taken && chance(r, 0.5f))
            set_both_eyes(data, s, uniform(r, 0.7f, 1.4f), 0.5f, r);
    } else {
        render_face(c, random_bits(r));
        set_both_eyes(data, s, 2, 0.25f, r);
    }
    if (!as_taken && chance(r, 0.25f)) {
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
        const int width = (int)uniform(r, 0.365f * (float)c->width, (float)c->width);
        box.x0 = clamp_int((int)(c->to_pixels.dx + (float)width * uniform(r, -0.9f, -0.1f)), 0, c->width - width);
        box.x1 = box.x0 + width;
    } else if (shape < 0.7f) {
        const int height = (int)log_uniform(r, clamp(5 * c->radius, 0.15f * (float)c->height, 0.8f * (float)c->height),
                                            (float)c->height);
        box.y0 = clamp_int((int)(c->to_pixels.dy + (float)height * uniform(r, -0.7f, -0.3f)), 0, c->height - height);
        box.y1 = box.y0 + height;
    }
    return box;
}

/* Whether the network tells right eyes from left; if not, it is a whole-view one. */
static bool tells_sides(nn_shape output) {
    return nn_same_shape(output, (nn_shape){FINDER_HEIGHT, FINDER_WIDTH, FINDER_MAPS});
}

/* An eye whose pupil is off the picture gets no disc. */
static void mark_eye(const shard *s, pixel_box box, limbus_point centre, float span, bool is_left, float *labels) {
    if (centre.x < (float)box.x0 || centre.x > (float)box.x1 || centre.y < (float)box.y0 || centre.y > (float)box.y1)
        return;
    const int maps = s->output.channels, map = !tells_sides(s->output) ? maps - 1
                                               : is_left               ? MAP_LEFT_EYE
                                                                       : MAP_RIGHT_EYE;
    const pixel_box disc = canvas_box(&s->canvas, centre, centre, EYE_DISC_RADIUS * span + 1);
    for (int y = disc.y0; y < disc.y1; y++)
        for (int x = disc.x0; x < disc.x1; x++) {
            float *label = &labels[(y * s->output.width + x) * maps + map];
            *label =
                max_float(*label, coverage(EYE_DISC_RADIUS * span - length((float)x - centre.x, (float)y - centre.y)));
        }
}

static pixel_box draw_face(const dataset *data, const example *real, shard *s, float *labels, rng *r) {
    canvas *c = &s->canvas;
    const bool mirrored = chance(r, 0.5f), is_portrait = real && !tells_sides(s->output) && chance(r, 0.4f);
    canvas_place(c, (is_portrait ? portrait_pose : face_pose)(c, mirrored, r), &(pupil_shape){0});
    const bool as_taken = is_portrait && chance(r, 0.6f);
    paint_face(data, real, as_taken, s, r);
    const pixel_box box = is_portrait ? letterbox(c, uniform(r, 0.75f, 1.25f)) : draw_frame(c, r);
    const float span = 2 * HALF_SPAN * length(c->to_pixels.xx, c->to_pixels.yx);
    for (int left = 0; left < 2; left++)
        mark_eye(s, box, affine_apply(c->to_pixels, left ? HALF_SPAN : -HALF_SPAN, 0), span, left != mirrored, labels);
    /* Light falls unevenly at the scale of a face, not of an iris. */
    canvas_place(c, affine_then((affine){4, 0, 0, 4, 0, 0}, c->to_pixels), &(pupil_shape){0});
    (as_taken && chance(r, 0.5f) ? expose_steadily : expose_wildly)(c, r);
    return box;
}

/* One real eye as an iris camera frames it, which teaches its side. */
static pixel_box draw_close_up(const example *real, shard *s, float *labels, rng *r) {
    canvas *c = &s->canvas;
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
    mark_eye(s, box, (limbus_point){x, y}, 2 * HALF_SPAN * c->radius, real->is_left != mirrored, labels);
    return box;
}

static void draw_samples(const void *data, bool held_out, rng *r, shard *s) {
    canvas *c = &s->canvas;
    const size_t size = nn_size(s->output);
    for (int sample = 0; sample < s->count; sample++) {
        float *labels = memset(s->labels + sample * map_label_floats(s->output), 0, size * sizeof(float));
        labels[size] = tells_sides(s->output); /* a background is not judged */
        labels[size + s->output.channels - 1] = 1;
        const example *picked;
        const source_kind kind = dataset_pick(data, held_out, r, &picked)->kind;
        pixel_box box;
        if (kind == SOURCE_FACES || kind == SOURCE_RENDERED) {
            box = draw_face(data, picked, s, labels, r);
        } else if (kind == SOURCE_EYES && !tells_sides(s->output)) { /* such a network cannot span a close-up's disc */
            box = draw_face(data, NULL, s, labels, r);
        } else if (kind == SOURCE_EYES) {
            box = draw_close_up(picked, s, labels, r);
        } else {
            paint_eyeless(picked, c, face_pose(c, false, r), r);
            box = draw_frame(c, r);
        }
        develop_input(c, box, s->input.channels, s->inputs + sample * nn_size(s->input));
    }
}

objective finder_objective(const dataset *data, nn_shape output) {
    const bool has_classes = output.channels > 1 && !tells_sides(output);
    return (objective){data, map_label_floats(output), draw_samples, has_classes ? class_loss : map_loss};
}
