#include "server/screen.h"

#include "cli/common/results.h"
#include "iris/find.h"
#include "server/pictures.h"

static json_t *eye_json(const kiosk_view *v, const limbus_eye *eye, float width, float height) {
    const limbus_quality *q = eye->side == LIMBUS_LEFT ? &v->left : &v->right;
    return json_pack("{s:s?, s:o, s:o, s:o, s:b, s:b, s:o}", "side", side_name(eye->side), "x",
                     json_rounded(eye->x / width), "y", json_rounded(eye->y / height), "r",
                     json_rounded(IRIS_RADIUS_PER_SPAN * eye->span / width), "open", eye->open, "acceptable",
                     !q->advice, "score", json_rounded(q->score));
}

json_t *view_json(const kiosk_view *v, int frame_width, int frame_height) {
    static const char *const PURPOSES[ORDER_NONE + 1] = {"recognition", "enrolment", "calibration"};
    json_t *eyes = json_array();
    for (int i = 0; i < v->eyes.count; i++)
        json_array_append_new(eyes, eye_json(v, &v->eyes.eyes[i], (float)frame_width, (float)frame_height));
    return json_pack("{s:s, s:i, s:s*, s:s*, s:o, s:o*, s:s*}", "phase", PHASE_NAMES[v->phase], "changes", v->changes,
                     "purpose", PURPOSES[v->purpose], "advice", v->advice ? limbus_status_code(v->advice) : NULL,
                     "eyes", eyes, "closeness", v->eyes.count ? json_rounded(v->closeness) : NULL, "name",
                     v->phase == PHASE_WELCOME ? v->person.name : NULL);
}

json_t *outcome_json(const kiosk_view *v) {
    if (v->phase == PHASE_WELCOME)
        return json_pack("{s:I, s:s, s:o}", "person", (json_int_t)v->person.id, "name", v->person.name, "seconds",
                         json_rounded(v->seconds_taken));
    return json_pack("{s:s*, s:o}", "advice", v->advice ? limbus_status_code(v->advice) : NULL, "seconds",
                     json_rounded(v->seconds_taken));
}

json_t *capture_json(const kiosk *k) {
    if (k->view.phase != PHASE_CAPTURED)
        return json_pack("{s:o}", "error", error_json(k->view.advice, limbus_status_message(k->view.advice)));
    json_t *shots = json_array();
    for (int i = 0; i < k->measured_count; i++)
        json_array_append_new(shots, quality_json(LIMBUS_SIDE_UNKNOWN, &k->measured[i]));
    for (limbus_side side = LIMBUS_RIGHT; k->view.purpose == ORDER_ENROL && side <= LIMBUS_LEFT; side++) {
        const limbus_shot *shot;
        for (int rank = 0; (shot = limbus_capture_shot(k->capture, side, rank)); rank++) {
            json_t *entry = quality_json(side, &shot->quality);
            json_object_set_new(entry, "image", png_url(image_to_pix(&shot->crop)));
            json_array_append_new(shots, entry);
        }
    }
    return json_pack("{s:o}", "shots", shots);
}
