/* A kiosk's state as JSON, for the pages and the journal. */
#pragma once

#include <jansson.h>

#include "capture/kiosk.h"

/* Places are given as shares of the frame's width and height. */
json_t *view_json(const kiosk_view *view, int frame_width, int frame_height);
/* The details of the event for a visit that has ended. */
json_t *outcome_json(const kiosk_view *view);
/* What an attendant's capture has brought: {"shots"}, or {"error"} with advice. */
json_t *capture_json(const kiosk *k);
