/* Segmentations and qualities as JSON, for the commands and the HTTP interface alike. */
#pragma once

#include "cli/common/inputs.h"

json_t *quality_json(limbus_side side, const limbus_quality *q);

/* Lists for result_of_eyes, the better eye first. */
json_t *irises_json(const limbus_irises *found, bool contours);
json_t *qualities_json(const limbus_irises *found, const limbus_quality qualities[2]);

const char *decision_name(limbus_decision decision);
/* {"distance", "decision", "rotation_deg", "overlap", "threshold"}; unless `measured`, the figures are null. */
json_t *comparison_json(const limbus_comparison *c, bool measured, float threshold);
