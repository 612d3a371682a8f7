#include "cli/common/gallery_json.h"

#include <stdlib.h>
#include <time.h>

#include "cli/common/results.h"

const char *time_text(int64_t seconds, char text[TIME_TEXT_SIZE]) {
    struct tm parts = {0};
    gmtime_r(&(time_t){seconds}, &parts);
    strftime(text, TIME_TEXT_SIZE, "%Y-%m-%dT%H:%M:%SZ", &parts);
    return text;
}

static json_t *time_json(int64_t seconds) {
    char text[TIME_TEXT_SIZE];
    return json_string(time_text(seconds, text));
}

static json_t *status_json(limbus_status status) {
    return status ? error_json(status, limbus_status_message(status)) : NULL;
}

/* Two digits are all that a rate's model can claim. */
static json_t *rate_json(double rate) {
    char text[32];
    snprintf(text, sizeof text, "%.1e", rate);
    return json_real(strtod(text, NULL));
}

json_t *identification_json(const limbus_identification *result) {
    json_t *candidates = json_array();
    for (const limbus_candidate *c = result->candidates; c < result->candidates + result->count; c++)
        json_array_append_new(candidates, json_pack("{s:o, s:I, s:o, s:o, s:b, s:b}", "name", json_text(c->name), "id",
                                                    (json_int_t)c->id, "distance", json_rounded(c->distance),
                                                    "false_match_rate", rate_json(c->false_match_rate), "extrapolated",
                                                    c->extrapolated, "match", c->match));
    return json_pack("{s:s, s:o, s:o, s:o*, s:o*}", "decision", decision_name(result->decision), "candidates",
                     candidates, "threshold", json_rounded(result->threshold), "reason", status_json(result->reason),
                     "stale", result->stale ? json_true() : NULL);
}

json_t *person_json(const limbus_person *person) {
    return json_pack("{s:I, s:o, s:i, s:i, s:o}", "id", (json_int_t)person->id, "name", json_text(person->name), "eyes",
                     person->eyes, "samples", person->samples, "enrolled", time_json(person->enrolled));
}

json_t *event_json(const limbus_event *event) {
    return json_pack("{s:I, s:o, s:s, s:o?, s:I}", "number", (json_int_t)event->number, "time", time_json(event->time),
                     "kind", event->kind, "person", event->person ? json_integer(event->person) : NULL, "station",
                     (json_int_t)event->station);
}

json_t *enrolment_eye_json(const limbus_enrolment_eye *eye) {
    return json_pack("{s:s*, s:o*, s:o*, s:b, s:b, s:o*}", "side", side_name(eye->side), "eye",
                     eye->eye >= 0 ? json_integer(eye->eye) : NULL, "quality",
                     eye->quality.score > 0 ? json_rounded(eye->quality.score) : NULL, "acceptable", !eye->status,
                     "stored", eye->stored, "advice", status_json(eye->status));
}

json_t *gallery_info_json(const limbus_gallery_info *info) {
    char encoder[17];
    snprintf(encoder, sizeof encoder, "%016llx", (unsigned long long)info->encoder_id);
    return json_pack("{s:s, s:I, s:I, s:I, s:I, s:s?, s:o, s:b}", "id", info->id, "people", (json_int_t)info->people,
                     "eyes", (json_int_t)info->eyes, "samples", (json_int_t)info->samples, "revision",
                     (json_int_t)info->revision, "encoder", info->encoder_id ? encoder : NULL, "threshold",
                     json_rounded(info->threshold), "stale", info->stale);
}
