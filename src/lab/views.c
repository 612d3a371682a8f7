#include "lab/views.h"

#include "base/status.h"
#include "iris/networks.h"
#include "lab/map_loss.h"
#include "lab/maps.h"
#include "synth/compose.h"

enum {
    OF_IRIS = 1u << CLASS_IRIS | 1u << CLASS_PUPIL,
    OF_OPENING = 1u << CLASS_BACKGROUND | 1u << CLASS_SCLERA,
};

static const effect_set DISEASES = WITH(OVAL_PUPIL) | WITH(PEAKED_PUPIL) | WITH(OFF_CENTRE_PUPIL) | WITH(ATROPHY) |
                                   WITH(IRIDECTOMY) | WITH(CATARACT) | WITH(IMPLANT) | WITH(BUBBLES) | WITH(ARCUS);

static float aspect_of(const limbus_image *image) {
    return (float)image->width / (float)image->height;
}

/* The photograph as its camera framed it, a little enlarged, moved and turned. */
static affine own_pose(const canvas *c, const eye_photo *photo, rng *r) {
    const float fit = 1 / window_fitting(&photo->image, c->width, c->height).scale;
    const float zoom = fit * uniform(r, 0.94f, 1.12f), play = 0.025f * (float)c->height;
    const affine centred = {1, 0, 0, 1, (float)(1 - photo->image.width) / 2, (float)(1 - photo->image.height) / 2};
    const float x = (float)(c->width - 1) / 2 + play * bell(r), y = (float)(c->height - 1) / 2 + play * bell(r);
    const float roll = chance(r, 0.5f) ? 0 : 3 * DEGREE * bell(r);
    return affine_then(affine_then(photo->to_pixels, centred), eye_pose(x, y, zoom, roll, chance(r, 0.5f)));
}

/* Any size, often the usual one; mostly near the middle, and now and then partly out of view. */
static affine any_pose(const canvas *c, pixel_box box, rng *r) {
    const float share = chance(r, 0.35f) ? WHOLE_VIEW_USUAL_RADIUS * expf(0.12f * bell(r))
                                         : log_uniform(r, 0.9f * WHOLE_VIEW_LEAST_RADIUS, WHOLE_VIEW_MOST_RADIUS);
    const float radius = share * (float)c->height, margin = radius * (chance(r, 0.15f) ? 0.5f : 1);
    const float freedom = chance(r, 0.5f) ? 1 : 0.4f;
    const float across = freedom * max_float((float)(box.x1 - box.x0) / 2 - margin, 0.15f * radius);
    const float down = freedom * max_float((float)(box.y1 - box.y0) / 2 - margin, 0.15f * radius);
    const float x = (float)c->width / 2 + uniform(r, -across, across);
    return stretched_pose(x, (float)c->height / 2 + uniform(r, -down, down), radius, r);
}

/* Cataracts are mostly photographed in visible light, and often with the pupil widened by drops. */
static void add_disease(eye_scene *scene, bool after_surgery, rng *r) {
    scene->effects |= effects_of_surgery(random_bits(r), after_surgery) | (effects_for_training(0.5f, r) & DISEASES);
    if (after_surgery)
        return;
    if (chance(r, 0.55f))
        scene->effects = (scene->effects & ~WITH(IRIS_TONE)) | WITH(VISIBLE_LIGHT) | WITH(ANY_CAMERA);
    if (chance(r, 0.55f)) {
        scene->effects &= ~WITH(DILATION);
        scene->pupil_ratio = uniform(r, 0.25f, 0.8f);
    }
}

/* Returns the classes that the labels are true for. */
static unsigned paint_eye(const dataset *data, const example *real, canvas *c, affine pose, bool gently, rng *r) {
    eye_scene scene = {.photo = real ? &real->photo : NULL, .identity = random_bits(r), .pose = pose};
    const bool is_face = real && real->photo.opening.pixels;
    scene.effects = effects_for_training(gently ? 0.25f : 1, r) & ~DISEASES;
    if (chance(r, data->disease * (is_face ? 2 : gently ? 0.3f : 1)))
        add_disease(&scene, !is_face && chance(r, 0.3f), r);
    if (!real)
        scene.effects |= WITH(STEADY_CAMERA);
    if (!real && chance(r, 0.08f))
        scene.effects = (scene.effects & (WITH(GLASSES) | WITH(ANY_CAMERA))) | WITH(SHUT) | WITH(STEADY_CAMERA);
    if (is_face) /* it is in visible light already */
        scene.effects &= ~(WITH(VISIBLE_LIGHT) | WITH(ISO_MASK));
    compose_eye(c, &scene, r);
    if (is_face) /* its pupil is a guess, unless a cataract is painted there */
        return OF_OPENING | (scene.effects & WITH(CATARACT) ? OF_IRIS : 0);
    if (real)
        return example_has_mask(real) ? OF_IRIS : 0;
    return OF_IRIS | OF_OPENING;
}

VECTORISED static void write_classes(const canvas *painted, float *restrict labels) {
    const canvas c = *painted;
#pragma omp simd
    for (int i = 0; i < c.size; i++) {
        const float iris = c.iris[i], pupil = min_float(c.open_pupil[i] * c.frame[i], 1 - iris);
        const float sclera = min_float(c.sclera[i] * c.frame[i], 1 - iris - pupil);
        labels[CLASS_COUNT * i + CLASS_BACKGROUND] = 1 - iris - pupil - sclera;
        labels[CLASS_COUNT * i + CLASS_SCLERA] = sclera;
        labels[CLASS_COUNT * i + CLASS_IRIS] = iris;
        labels[CLASS_COUNT * i + CLASS_PUPIL] = pupil;
    }
}

static void write_targets(const canvas *c, int maps, unsigned labelled, float *labels) {
    if (maps < CLASS_COUNT) {
        write_foreground(c, c->iris, maps, (float)(labelled >> CLASS_IRIS & 1), labels);
        return;
    }
    write_classes(c, labels);
    for (int k = 0; k < CLASS_COUNT; k++) /* the iris counts for most */
        labels[CLASS_COUNT * c->size + k] = (float)(labelled >> k & 1) * (k == CLASS_IRIS ? 1 : 0.35f);
}

static void draw_sample(const dataset *data, bool held_out, rng *r, shard *s, float *input, float *labels) {
    canvas *c = &s->canvas;
    const example *picked;
    const source_kind kind = dataset_pick(data, held_out, r, &picked)->kind;
    /* Half of the real eyes stay nearly as they were taken, so that their labels' conventions are learnt exactly. */
    const bool as_taken = kind == SOURCE_EYES && chance(r, 0.5f);
    const float aspect = chance(r, 0.6f) ? 4 / 3.0f : log_uniform(r, 0.85f, 1.8f);
    pixel_box box = letterbox(c, as_taken ? aspect_of(&picked->photo.image) : aspect);
    if (!as_taken && chance(r, 0.3f))
        box = (pixel_box){0, 0, c->width, c->height};
    const affine pose = as_taken ? own_pose(c, &picked->photo, r) : any_pose(c, box, r);
    unsigned labelled = OF_IRIS | OF_OPENING;
    if (picked ? picked->labelled : kind == SOURCE_RENDERED)
        labelled = paint_eye(data, picked, c, pose, as_taken && chance(r, 0.75f), r);
    else
        paint_eyeless(picked, c, pose, r);
    if (!as_taken)
        box = box_within(box, surround(data, c, input, r));
    keep_inside(c, box);
    write_targets(c, s->output.channels, labelled, labels);
    develop_input(c, box, s->input.channels, input);
}

static void draw_samples(const void *data, bool held_out, rng *r, shard *s) {
    for (int i = 0; i < s->count; i++)
        draw_sample(data, held_out, r, s, s->inputs + i * nn_size(s->input),
                    s->labels + i * map_label_floats(s->output));
}

limbus_status view_objective(const dataset *data, nn_shape output, objective *goal) {
    for (const data_source *source = data->sources; source < data->sources + data->count; source++) {
        bool has_masks = source->kind != SOURCE_EYES;
        for (int i = 0; i < source->training_count; i++)
            has_masks |= example_has_mask(&source->examples[i]);
        if (!has_masks)
            return FAIL(LIMBUS_BAD_ARGUMENT,
                        "this network learns from masks; only the default one learns from circles alone");
    }
    *goal = (objective){data, map_label_floats(output), draw_samples, output.channels == 1 ? map_loss : class_loss};
    return LIMBUS_OK;
}
