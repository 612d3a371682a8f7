/* Gathering one person's eyes from images. */
#include "gallery/enrolment.h"

#include <stdlib.h>
#include <string.h>

#include "gallery/crop.h"
#include "iris/engine.h"
#include "iris/rates.h"
#include "iris/template.h"

static const double FIRM_MATCH_RATE = 1e-9;

limbus_status limbus_enrolment_open(limbus_enrolment **enrolment) {
    if (!enrolment)
        return FAIL_PLAIN(LIMBUS_BAD_ARGUMENT);
    *enrolment = calloc(1, sizeof **enrolment);
    return *enrolment ? LIMBUS_OK : FAIL_PLAIN(LIMBUS_NO_MEMORY);
}

static void release(offered_eye *eye) {
    limbus_image_free(&eye->shown.crop);
    free(eye->packed_crop.data);
}

void limbus_enrolment_close(limbus_enrolment *e) {
    if (!e)
        return;
    for (int i = 0; i < e->count; i++)
        release(&e->eyes[i]);
    free(e->eyes);
    free(e);
}

/* Prepares `count` entries after the last, which finish_image then adds or releases. */
static limbus_status start_image(limbus_enrolment *e, int count) {
    if (e->count + count > LIMBUS_MAX_ENROLMENT_EYES)
        return FAIL(LIMBUS_TOO_LARGE, "one enrolment takes at most %d eyes", LIMBUS_MAX_ENROLMENT_EYES);
    offered_eye *grown = reallocarray(e->eyes, (size_t)e->count + (size_t)count, sizeof *grown);
    if (!grown)
        return FAIL_PLAIN(LIMBUS_NO_MEMORY);
    e->eyes = grown;
    for (int i = 0; i < count; i++)
        grown[e->count + i] = (offered_eye){.shown = {.image = e->images, .eye = -1}};
    return LIMBUS_OK;
}

static limbus_status finish_image(limbus_enrolment *e, int count, limbus_status status) {
    for (offered_eye *eye = &e->eyes[e->count]; eye < &e->eyes[e->count + count]; eye++) {
        eye->shown.status = eye->advice;
        if (status)
            release(eye);
    }
    if (!status) {
        e->count += count;
        e->images++;
    }
    return status;
}

static limbus_status take_iris(offered_eye *eye, limbus_workspace *workspace, const limbus_image *image,
                               const limbus_segmentation *iris) {
    TRY(limbus_assess(workspace, image, iris, &eye->shown.quality));
    TRY(limbus_encode(workspace, image, iris, &eye->code));
    eye->advice = eye->shown.quality.advice ? eye->shown.quality.advice : limbus_template_check(&eye->code);
    return crop_cut(image, iris->iris.circle, &eye->shown.crop, &eye->packed_crop);
}

limbus_status limbus_enrolment_add_image(limbus_enrolment *e, limbus_workspace *workspace, const limbus_image *image,
                                         limbus_side side) {
    if (!e || !workspace || (unsigned)side > LIMBUS_LEFT)
        return FAIL_PLAIN(LIMBUS_BAD_ARGUMENT);
    const limbus_irises *found = &workspace->irises;
    const limbus_status advice = limbus_segment(workspace, image, &workspace->irises);
    if (advice && advice < LIMBUS_NO_IRIS)
        return advice;
    const int count = advice ? 1 : found->count;
    TRY(start_image(e, count));
    limbus_status status = LIMBUS_OK;
    for (int i = 0; i < count && !status; i++) {
        offered_eye *eye = &e->eyes[e->count + i];
        eye->shown.side = count == 2 ? found->irises[i].eye.side : side; /* a lone eye's look is no proof */
        eye->advice = eye->shown.quality.advice = advice;
        if (!advice)
            status = take_iris(eye, workspace, image, &found->irises[i]);
    }
    return finish_image(e, count, status);
}

limbus_status limbus_enrolment_add_sample(limbus_enrolment *e, const limbus_sample *sample) {
    if (!e || !sample || sample->count < 1 || sample->count > 2)
        return FAIL(LIMBUS_BAD_ARGUMENT, "a sample must hold one template or two");
    TRY(start_image(e, sample->count));
    limbus_status status = LIMBUS_OK;
    for (int i = 0; i < sample->count; i++) {
        offered_eye *eye = &e->eyes[e->count + i];
        template_fields fields;
        if ((status = template_open(&sample->eyes[i], &fields)))
            break;
        eye->code = sample->eyes[i];
        eye->advice = template_flaw(&fields);
        if (sample->count == 2 && fields.side <= LIMBUS_LEFT)
            eye->shown.side = (limbus_side)fields.side;
    }
    return finish_image(e, sample->count, status);
}

const limbus_enrolment_eye *limbus_enrolment_eye_at(const limbus_enrolment *e, int index) {
    return e && index >= 0 && index < e->count ? &e->eyes[index].shown : NULL;
}

static bool match_at(const limbus_engine *engine, const offered_eye *a, const offered_eye *b, double rate) {
    limbus_comparison c;
    return !limbus_compare(engine, &a->code, &b->code, &c) && !c.reason && c.distance <= distance_for_rate(rate);
}

static bool may_be_lasting(limbus_status advice) {
    return advice == LIMBUS_OPEN_EYES || advice == LIMBUS_LOOK_AT_CAMERA;
}

void accept_proven_eyes(const limbus_engine *engine, limbus_enrolment *offer) {
    for (offered_eye *eye = offer->eyes; eye < offer->eyes + offer->count; eye++) {
        bool proven = false, needed = may_be_lasting(eye->advice);
        for (const offered_eye *other = offer->eyes; needed && other < offer->eyes + offer->count; other++)
            if (!other->advice)
                needed = !match_at(engine, eye, other, DEFAULT_FALSE_MATCH_RATE);
            else if (!proven && memcmp(&eye->code, &other->code, sizeof eye->code) != 0)
                proven = may_be_lasting(other->advice) && match_at(engine, eye, other, FIRM_MATCH_RATE);
        if (needed && proven)
            eye->shown.status = LIMBUS_OK;
    }
}
