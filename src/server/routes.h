/* The paths of the HTTP interface, and their handlers. pages/openapi.json describes each. */
#pragma once

#include "server/server.h"

typedef response handler(server *s, const request *r);

enum {
    TAKES_BODY = 1,
    COMPUTES = 2, /* it runs on a worker, with a workspace */
    NEEDS_CAMERA = 4,
};

struct route {
    const char *method, *path;
    caller_role role;
    unsigned traits;
    handler *handle;
};

extern const struct route ROUTES[];
extern const int ROUTE_COUNT;

/* api_images.c */
handler post_segment, post_quality, post_compare, post_calibrate;
/* api_gallery.c */
handler post_enroll, post_verify, post_identify, get_people, delete_person, get_audit;
/* api_station.c */
handler get_health, get_metrics, get_events, post_session, get_screen, post_touch, post_capture, delete_capture;
