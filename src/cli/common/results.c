#include "cli/common/results.h"

#include "base/maths.h"

static json_t *boundary_json(const limbus_boundary *boundary, bool with_points) {
    const limbus_circle c = boundary->circle;
    json_t *points = with_points ? json_array() : NULL;
    for (const limbus_point *p = boundary->points; points && p < boundary->points + LIMBUS_BOUNDARY_POINTS; p++)
        json_array_append_new(points, json_pack("[o, o]", json_rounded(p->x), json_rounded(p->y)));
    return json_pack("{s:o, s:o, s:o, s:o*}", "x", json_rounded(c.x), "y", json_rounded(c.y), "r", json_rounded(c.r),
                     "points", points);
}

json_t *irises_json(const limbus_irises *found, bool contours) {
    json_t *eyes = json_array();
    for (const limbus_segmentation *s = found->irises; s < found->irises + found->count; s++)
        json_array_append_new(eyes,
                              json_pack("{s:s*, s:o, s:o, s:o}", "side", side_name(s->eye.side), "pupil",
                                        boundary_json(&s->pupil, contours), "iris", boundary_json(&s->iris, contours),
                                        "confidence", json_rounded(s->confidence)));
    return eyes;
}

json_t *quality_json(limbus_side side, const limbus_quality *q) {
    const struct {
        const char *name;
        float value;
    } figures[] = {{"usable_area", q->usable_area},
                   {"iris_sclera_contrast", q->iris_sclera_contrast},
                   {"iris_pupil_contrast", q->iris_pupil_contrast},
                   {"pupil_circularity", q->pupil_circularity},
                   {"grey_scale_use", q->grey_scale_use},
                   {"iris_radius", q->iris_radius},
                   {"pupil_dilation", q->pupil_dilation},
                   {"concentricity", q->concentricity},
                   {"margin", q->margin},
                   {"sharpness", q->sharpness},
                   {"snr", q->snr},
                   {"height_to_width", q->height_to_width}};
    json_t *metrics = json_object();
    for (int i = 0; i < COUNT(figures); i++)
        json_object_set_new(metrics, figures[i].name, json_rounded(figures[i].value));
    return json_pack("{s:s*, s:o, s:b, s:o*, s:o}", "side", side_name(side), "score", json_rounded(q->score),
                     "acceptable", !q->advice, "advice",
                     q->advice ? error_json(q->advice, limbus_status_message(q->advice)) : NULL, "metrics", metrics);
}

json_t *qualities_json(const limbus_irises *found, const limbus_quality qualities[2]) {
    json_t *eyes = json_array();
    for (int i = 0; i < found->count; i++) {
        const bool better =
            i > 0 && (!qualities[i].advice != !qualities[0].advice ? !qualities[i].advice
                                                                   : qualities[i].score > qualities[0].score);
        json_array_insert_new(eyes, better ? 0 : i, quality_json(found->irises[i].eye.side, &qualities[i]));
    }
    return eyes;
}

const char *decision_name(limbus_decision decision) {
    return decision == LIMBUS_MATCH ? "match" : decision == LIMBUS_NO_MATCH ? "no_match" : "undecided";
}

json_t *comparison_json(const limbus_comparison *c, bool measured, float threshold) {
    return json_pack("{s:o?, s:s, s:o?, s:o?, s:o}", "distance", measured ? json_rounded(c->distance) : NULL,
                     "decision", decision_name(c->decision), "rotation_deg",
                     measured ? json_rounded(c->rotation_deg) : NULL, "overlap",
                     measured ? json_rounded(c->overlap) : NULL, "threshold", json_rounded(threshold));
}
