/* Whole pictures: an eye, rendered or real, with any mix of disease, obstacles and camera faults. */
#pragma once

#include "synth/photo.h"

/* In the order in which they are applied. */
typedef enum {
    EFFECT_SHUT, /* rendered eyes only */
    EFFECT_DILATION,
    EFFECT_OVAL_PUPIL,
    EFFECT_PEAKED_PUPIL,
    EFFECT_OFF_CENTRE_PUPIL,
    EFFECT_OFF_ANGLE,
    EFFECT_IRIS_TONE,
    EFFECT_VISIBLE_LIGHT,
    EFFECT_ATROPHY,
    EFFECT_IRIDECTOMY,
    EFFECT_CATARACT,
    EFFECT_IMPLANT,
    EFFECT_BUBBLES,
    EFFECT_ARCUS,
    EFFECT_CONTACT_LENS,
    EFFECT_GLINTS,
    EFFECT_DROOPING_LID,
    EFFECT_HEAVY_LASHES,
    EFFECT_GLASSES,
    EFFECT_MOTION_BLUR,
    EFFECT_STEADY_CAMERA,
    EFFECT_ANY_CAMERA,
    EFFECT_NIGHT,
    EFFECT_ISO_MASK,
    EFFECT_COUNT
} effect;

typedef uint32_t effect_set;
#define WITH(name) ((effect_set)1 << EFFECT_##name)

const char *effect_name(effect which);
/* Each effect as often as training should see it, times `rate`. */
effect_set effects_for_training(float rate, rng *random);
/* One patient's signs, before cataract surgery or after it. */
effect_set effects_of_surgery(uint64_t patient, bool after);

typedef struct {
    const eye_photo *photo; /* NULL to render `identity` */
    uint64_t identity;
    affine pose;       /* from eye coordinates to the canvas, for an eye that looks straight ahead */
    float pupil_ratio; /* of pupil to iris radius; 0 for the eye's own */
    float closure;     /* of a rendered eye in mid-blink: 0 is open, 1 shut */
    effect_set effects;
} eye_scene;

void compose_eye(canvas *c, const eye_scene *scene, rng *random);

/* A capture of a rendered person by a steady camera, with the iris of about `radius` pixels near the centre. */
void compose_capture(canvas *c, eye_scene scene, float radius, rng *random);
