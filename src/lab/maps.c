#include "lab/maps.h"

#include <string.h>

#include "image/resample.h"
#include "iris/networks.h"
#include "lab/map_loss.h"
#include "synth/camera.h"
#include "synth/clutter.h"
#include "synth/compose.h"

enum { ALL_MAPS = (1u << MAP_COUNT) - 1 };

static float draw_roll(rng *r) {
    if (chance(r, 0.3f))
        return 0;
    return chance(r, 0.03f) ? uniform(r, 0, TURN) : (chance(r, 0.25f) ? 15 : 6) * DEGREE * bell(r);
}

affine stretched_pose(float x, float y, float radius, rng *r) {
    const float stretch = 1 + 0.025f * bell(r), roll = draw_roll(r);
    return affine_then((affine){stretch, 0, 0, 1 / stretch, 0, 0}, eye_pose(x, y, radius, roll, chance(r, 0.5f)));
}

/* Any size, anywhere, and now and then partly out of view. */
static affine locator_pose(rng *r) {
    const float radius = log_uniform(r, chance(r, 0.35f) ? 0.8f * LOCATOR_LEAST_RADIUS : 12, 56);
    const float margin = radius * (chance(r, 0.2f) ? 0.3f : 0.9f);
    const float across = max_float(LOCATOR_WIDTH / 2.0f - margin, 8),
                down = max_float(LOCATOR_HEIGHT / 2.0f - margin, 8);
    const float x = LOCATOR_WIDTH / 2.0f + uniform(r, -across, across);
    return stretched_pose(x, LOCATOR_HEIGHT / 2.0f + uniform(r, -down, down), radius, r);
}

/* Where the locator would have put the crop: usually close, sometimes well off. */
static affine segmenter_pose(rng *r) {
    const float error = chance(r, 0.15f) ? 0.15f : 0.045f, middle = (SEGMENTER_SIDE - 1) / 2.0f;
    const float x = middle + SEGMENTER_RADIUS * error * bell(r), y = middle + SEGMENTER_RADIUS * error * bell(r);
    return stretched_pose(x, y, SEGMENTER_RADIUS * expf(error * bell(r)), r);
}

pixel_box letterbox(const canvas *c, float aspect) {
    const int side = max_int((int)(((float)c->width - (float)c->height * aspect) / 2 + 0.5f), 0);
    const int top = max_int((int)(((float)c->height - (float)c->width / aspect) / 2 + 0.5f), 0);
    return (pixel_box){side, top, c->width - side, c->height - top};
}

pixel_box frame_bounds(const canvas *c) {
    pixel_box box = {c->width, c->height, 0, 0};
    for (int y = 0; y < c->height; y++) {
        const float *row = c->frame + y * c->width;
        int from = 0, to = c->width;
        while (from < to && row[from] <= 0.5f)
            from++;
        while (from < to && row[to - 1] <= 0.5f)
            to--;
        if (from < to)
            box = (pixel_box){min_int(box.x0, from), min_int(box.y0, y), max_int(box.x1, to), y + 1};
    }
    return box;
}

/* Brings the image's edges in: on each side, sometimes, to between `nearest` and 3 radii from the iris's centre. */
static pixel_box crop_frame(const canvas *c, pixel_box box, float nearest, rng *r) {
    const float x = c->to_pixels.dx, y = c->to_pixels.dy;
    int reach[4];
    for (int side = 0; side < 4; side++)
        reach[side] = chance(r, 0.45f) ? (int)(c->radius * log_uniform(r, side % 2 ? 0.9f : nearest, 3)) : c->size;
    const int across = random_below(r, 2), down = 2 + random_below(r, 2);
    return (pixel_box){max_int(box.x0, (int)x - reach[across]), max_int(box.y0, (int)y - reach[down]),
                       min_int(box.x1, (int)x + reach[1 - across]), min_int(box.y1, (int)y + reach[5 - down])};
}

static void clear_run(canvas *c, int y, int from, int to) {
    for (int i = y * c->width + from; i < y * c->width + to; i++)
        c->frame[i] = c->iris[i] = 0;
}

void keep_inside(canvas *c, pixel_box box) {
    for (int y = 0; y < c->height; y++) {
        clear_run(c, y, 0, y < box.y0 || y >= box.y1 ? c->width : min_int(box.x0, c->width));
        clear_run(c, y, max_int(box.x1, 0), c->width);
    }
}

static bool is_scene(const example *e) {
    return e && e->photo.image.pixels && !e->labelled;
}

void paint_background(const dataset *data, canvas *c, rng *r) {
    const example *picked = NULL;
    for (int tries = 0; tries < 8 && !is_scene(picked); tries++)
        dataset_pick(data, false, r, &picked);
    if (is_scene(picked))
        paint_scenery(c, &picked->photo.image, r);
    else
        paint_clutter(c, r);
}

pixel_box surround(const dataset *data, canvas *c, float *held, rng *r) {
    pixel_box box = frame_bounds(c);
    if (c->radius > 12 && chance(r, 0.2f))
        box = crop_frame(c, box, 0.35f, r);
    keep_inside(c, box);
    const pixel_box whole = {0, 0, c->width, c->height};
    if (chance(r, c->radius < 12 ? 0.2f : 0.6f) || memcmp(&box, &whole, sizeof box) == 0)
        return box;
    const int kind = random_below(r, 3);
    if (kind == 0)
        return whole; /* a photo's edge pixels repeat */
    memcpy(held, c->grey, c->size * sizeof(float));
    if (kind == 1) {
        canvas backdrop = *c;
        backdrop.clear = c->spare; /* its strokes hide no iris */
        paint_background(data, &backdrop, r);
    }
    const float padding = clamp(uniform(r, -0.4f, 1.2f), 0, 1);
    for (int i = 0; i < c->size; i++)
        c->grey[i] = mix(kind == 1 ? c->grey[i] : padding, held[i], c->frame[i]);
    return whole;
}

void paint_eyeless(const example *scene, canvas *c, affine pose, rng *r) {
    canvas_place(c, pose, &(pupil_shape){0});
    canvas_unlabel(c);
    if (scene)
        paint_scenery(c, &scene->photo.image, r);
    else if (chance(r, 0.4f))
        paint_drawn_discs(c, r);
    else
        paint_clutter(c, r);
    if (chance(r, 0.6f))
        expose_wildly(c, r);
    if (chance(r, 0.05f))
        add_noise(c, uniform(r, 0.02f, 0.3f), r);
}

/* A few eyes are spoilt on purpose, and then count as none: shut, hopelessly blurred, or out of view. */
static unsigned paint_eye(const example *real, canvas *c, affine pose, bool is_crop, rng *r) {
    eye_scene scene = {.photo = real ? &real->photo : NULL, .identity = random_bits(r), .pose = pose};
    unsigned labelled = real ? real->labelled : ALL_MAPS;
    /* Half of the real eyes stay nearly as they were taken, so that their labels' conventions are learnt exactly. */
    scene.effects = effects_for_training(real && chance(r, 0.5f) ? 0.3f : 1, r) | (real ? 0 : WITH(STEADY_CAMERA));
    if (chance(r, 0.14f)) /* the signs of surgery come together, and some are too rare to be learnt otherwise */
        scene.effects = (scene.effects & ~WITH(CATARACT)) | effects_of_surgery(random_bits(r), true) |
                        (chance(r, 0.3f) ? WITH(BUBBLES) : 0);
    if (!(labelled >> MAP_PUPIL & 1))
        scene.effects &= WITH(GLINTS) | WITH(GLASSES) | WITH(ANY_CAMERA) | WITH(NIGHT) | WITH(ARCUS);
    const float fate = uniform(r, 0, 1);
    if (fate < 0.07f && !real)
        scene.effects = (scene.effects & (WITH(GLASSES) | WITH(ANY_CAMERA))) | WITH(SHUT) | WITH(STEADY_CAMERA);
    if (fate > 0.985f && is_crop) {
        const float angle = uniform(r, 0, TURN), zoom = log_uniform(r, 1, 4);
        scene.pose =
            affine_then((affine){zoom, 0, 0, zoom, 2.2f * zoom * cosf(angle), 1.9f * zoom * sinf(angle)}, pose);
    }
    compose_eye(c, &scene, r);
    if (fate > 0.97f && fate <= 0.985f) {
        canvas_blur(c, c->grey, uniform(r, 0.13f, 0.3f) * c->radius);
        add_noise(c, uniform(r, 0, 0.015f), r);
    }
    if (fate > 0.97f && is_crop) {
        canvas_unlabel(c);
        labelled = ALL_MAPS;
    }
    return labelled;
}

static void write_targets(const canvas *c, int maps, unsigned labelled, float *labels) {
    if (maps == 1) {
        write_foreground(c, c->limbus_disc, maps, 1, labels);
        return;
    }
    for (int i = 0; i < c->size; i++, labels += MAP_COUNT) {
        labels[MAP_BETWEEN_LIDS] = c->iris[i];
        labels[MAP_USABLE] = c->iris[i] * c->clear[i];
        labels[MAP_PUPIL] = c->pupil_disc[i];
        labels[MAP_LIMBUS] = c->limbus_disc[i];
    }
    for (int map = 0; map < MAP_COUNT; map++)
        labels[map] = (float)(labelled >> map & 1);
}

VECTORISED void write_foreground(const canvas *c, const float *restrict plane, int maps, float weight,
                                 float *restrict labels) {
    const size_t size = c->size;
    if (maps == 1)
        memcpy(labels, plane, size * sizeof(float));
    for (size_t i = 0; maps == 2 && i < size; i++) {
        labels[2 * i] = 1 - plane[i];
        labels[2 * i + 1] = plane[i];
    }
    labels[maps * size] = 0; /* a background adds nothing to its foreground's loss */
    labels[maps * size + maps - 1] = weight;
}

VECTORISED void develop_input(const canvas *c, pixel_box box, int channels, float *input) {
    const size_t size = c->size;
    float *levels = channels == 1 ? input : c->scratch;
#pragma omp simd
    for (size_t i = 0; i < size; i++)
        levels[i] = (float)(int)(255 * clamp(c->grey[i], 0, 1) + 0.5f);
    standardise(levels, c->width, c->height, box);
    for (size_t i = 0; channels == 3 && i < size; i++)
        input[3 * i] = input[3 * i + 1] = input[3 * i + 2] = levels[i];
}

static void draw_samples(const void *data, bool held_out, rng *r, shard *s) {
    canvas *c = &s->canvas;
    const int maps = s->output.channels;
    for (int sample = 0; sample < s->count; sample++) {
        float *input = s->inputs + (size_t)sample * c->size;
        const example *picked;
        const data_source *source = dataset_pick(data, held_out, r, &picked);
        const affine pose = maps == 1 ? locator_pose(r) : segmenter_pose(r);
        unsigned labelled = ALL_MAPS;
        if (picked ? picked->labelled : source->kind == SOURCE_RENDERED)
            labelled = paint_eye(picked, c, pose, maps > 1, r);
        else
            paint_eyeless(picked, c, pose, r);
        const pixel_box box = surround(data, c, input, r);
        write_targets(c, maps, labelled, s->labels + sample * map_label_floats(s->output));
        develop_input(c, box, 1, input);
    }
}

objective map_objective(const dataset *data, nn_shape output) {
    return (objective){data, map_label_floats(output), draw_samples, map_loss};
}
