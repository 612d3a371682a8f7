#include "synth/compose.h"

#include "synth/camera.h"
#include "synth/disease.h"
#include "synth/obstacles.h"
#include "synth/render.h"

static void dilate(pupil_shape *pupil, rng *random) {
    resize_pupil(pupil, uniform(random, 0.18f, 0.72f));
}

static const struct {
    const char *name;
    float training_share;
    void (*reshape)(pupil_shape *, rng *);
    void (*paint)(canvas *, rng *);
} EFFECTS[EFFECT_COUNT] = {
    [EFFECT_SHUT] = {"shut", 0, NULL, NULL},
    [EFFECT_DILATION] = {"dilation", 0.35f, dilate, NULL},
    [EFFECT_OVAL_PUPIL] = {"oval-pupil", 0.12f, make_pupil_oval, NULL},
    [EFFECT_PEAKED_PUPIL] = {"peaked-pupil", 0.08f, make_pupil_peaked, NULL},
    [EFFECT_OFF_CENTRE_PUPIL] = {"off-centre-pupil", 0.1f, move_pupil_off_centre, NULL},
    [EFFECT_OFF_ANGLE] = {"off-angle", 0.15f, NULL, NULL},
    [EFFECT_IRIS_TONE] = {"iris-tone", 0.3f, NULL, retone_iris},
    [EFFECT_VISIBLE_LIGHT] = {"visible-light", 0.22f, NULL, light_visibly},
    [EFFECT_ATROPHY] = {"atrophy", 0.08f, NULL, paint_atrophy},
    [EFFECT_IRIDECTOMY] = {"iridectomy", 0.06f, NULL, paint_iridectomy},
    [EFFECT_CATARACT] = {"cataract", 0.33f, NULL, paint_cataract},
    [EFFECT_IMPLANT] = {"implant", 0.12f, NULL, paint_implant_reflections},
    [EFFECT_BUBBLES] = {"bubbles", 0.06f, NULL, paint_bubbles},
    [EFFECT_ARCUS] = {"arcus", 0.2f, NULL, paint_arcus},
    [EFFECT_CONTACT_LENS] = {"contact-lens", 0.07f, NULL, paint_contact_lens},
    [EFFECT_GLINTS] = {"glints", 0.55f, NULL, paint_glints},
    [EFFECT_DROOPING_LID] = {"drooping-lid", 0.08f, NULL, paint_drooping_lid},
    [EFFECT_HEAVY_LASHES] = {"heavy-lashes", 0.14f, NULL, paint_heavy_lashes},
    [EFFECT_GLASSES] = {"glasses", 0.12f, NULL, paint_glasses},
    [EFFECT_MOTION_BLUR] = {"motion-blur", 0.06f, NULL, blur_by_motion},
    [EFFECT_STEADY_CAMERA] = {"steady-camera", 0, NULL, expose_steadily},
    [EFFECT_ANY_CAMERA] = {"any-camera", 0.9f, NULL, expose_wildly},
    [EFFECT_NIGHT] = {"night", 0.06f, NULL, expose_at_night},
    [EFFECT_ISO_MASK] = {"iso-mask", 0.03f, NULL, paint_iso_mask},
};

const char *effect_name(effect which) {
    return EFFECTS[which].name;
}

effect_set effects_for_training(float rate, rng *random) {
    effect_set effects = 0;
    for (int i = 0; i < EFFECT_COUNT; i++)
        effects |= (effect_set)chance(random, rate * EFFECTS[i].training_share) << i;
    return effects & WITH(VISIBLE_LIGHT) ? effects & ~WITH(IRIS_TONE) : effects;
}

effect_set effects_of_surgery(uint64_t patient, bool after) {
    static const struct {
        effect_set sign;
        float share;
    } AFTERMATH[] = {{WITH(OVAL_PUPIL), 0.5f}, {WITH(PEAKED_PUPIL), 0.3f}, {WITH(OFF_CENTRE_PUPIL), 0.3f},
                     {WITH(BUBBLES), 0.25f},   {WITH(IRIDECTOMY), 0.2f},   {WITH(ATROPHY), 0.3f}};
    rng random = random_stream(patient, EFFECT_COUNT);
    effect_set effects = (chance(&random, 0.4f) ? WITH(ARCUS) : 0) | (after ? WITH(IMPLANT) : WITH(CATARACT));
    for (int i = 0; after && i < COUNT(AFTERMATH); i++)
        effects |= chance(&random, AFTERMATH[i].share) ? AFTERMATH[i].sign : 0;
    return effects;
}

/* Foreshortens the eye along a direction. The pupil lies deeper than the limbus, but the cornea lifts its image. */
static affine look_away(affine pose, pupil_shape *pupil, rng *random) {
    const float gaze = uniform(random, 10, 30) * DEGREE, towards = uniform(random, 0, TURN);
    const float x = cosf(towards), y = sinf(towards), loss = 1 - cosf(gaze);
    pupil->centre.x += 0.1f * sinf(gaze) * x;
    pupil->centre.y += 0.1f * sinf(gaze) * y;
    return affine_then((affine){1 - loss * x * x, -loss * x * y, -loss * x * y, 1 - loss * y * y, 0, 0}, pose);
}

void compose_eye(canvas *c, const eye_scene *scene, rng *random) {
    pupil_shape pupil = scene->photo ? scene->photo->pupil : rendered_pupil(scene->identity);
    affine pose = scene->pose;
    if (!scene->photo) {
        const float stretch = sqrtf(rendered_limbus_aspect(scene->identity));
        pose = affine_then((affine){stretch, 0, 0, 1 / stretch, 0, 0}, pose);
    }
    if (scene->pupil_ratio > 0)
        resize_pupil(&pupil, scene->pupil_ratio);
    for (int i = 0; i < EFFECT_COUNT; i++)
        if (scene->effects >> i & 1 && EFFECTS[i].reshape)
            EFFECTS[i].reshape(&pupil, random);
    if (scene->effects & WITH(OFF_ANGLE))
        pose = look_away(pose, &pupil, random);
    confine_pupil(&pupil);

    canvas_place(c, pose, &pupil);
    const float closure = scene->effects & WITH(SHUT) ? 1 : scene->closure;
    if (scene->photo)
        paint_photo(c, scene->photo, random);
    else
        render_eye(c, scene->identity, closure, random);
    const effect_set effects = closure > 0.4f ? scene->effects & ~WITH(GLINTS) : scene->effects;
    for (int i = 0; i < EFFECT_COUNT; i++)
        if (effects >> i & 1 && EFFECTS[i].paint)
            EFFECTS[i].paint(c, random);
}

void compose_capture(canvas *c, eye_scene scene, float radius, rng *random) {
    const float x = (float)c->width / 2 + 0.15f * radius * bell(random);
    const float y = (float)c->height / 2 + 0.1f * radius * bell(random);
    const float roll = 3 * DEGREE * bell(random);
    scene.pose = eye_pose(x, y, radius * uniform(random, 0.93f, 1.07f), roll, scene.identity & 1);
    if (scene.pupil_ratio == 0) {
        const pupil_shape at_rest = rendered_pupil(scene.identity);
        scene.pupil_ratio = pupil_mean_radius(&at_rest) * uniform(random, 0.88f, 1.12f);
    }
    scene.effects |= WITH(GLINTS) | WITH(STEADY_CAMERA);
    compose_eye(c, &scene, random);
}
