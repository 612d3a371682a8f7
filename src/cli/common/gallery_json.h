/* The gallery's results as JSON, for the commands and the HTTP interface alike. */
#pragma once

#include "cli/common/inputs.h"
#include "limbus/gallery.h"

enum { TIME_TEXT_SIZE = 32 };

/* ISO 8601, in UTC. Returns `text`. */
const char *time_text(int64_t seconds, char text[TIME_TEXT_SIZE]);

json_t *identification_json(const limbus_identification *result);
json_t *person_json(const limbus_person *person);
json_t *event_json(const limbus_event *event);
json_t *enrolment_eye_json(const limbus_enrolment_eye *eye);
json_t *gallery_info_json(const limbus_gallery_info *info);
