#include "server/routes.h"

#include "base/maths.h"

enum { ON_IMAGES = TAKES_BODY | COMPUTES };

const struct route ROUTES[] = {
    {"GET", "/v1/health", ROLE_ANYONE, 0, get_health},
    {"GET", "/metrics", ROLE_ATTENDANT, 0, get_metrics},
    {"GET", "/v1/events", ROLE_ATTENDANT, 0, get_events},
    {"POST", "/v1/session", ROLE_ATTENDANT, 0, post_session},

    {"POST", "/v1/segment", ROLE_ATTENDANT, ON_IMAGES, post_segment},
    {"POST", "/v1/quality", ROLE_ATTENDANT, ON_IMAGES, post_quality},
    {"POST", "/v1/compare", ROLE_ATTENDANT, ON_IMAGES, post_compare},
    {"POST", "/v1/calibrate", ROLE_ATTENDANT, ON_IMAGES, post_calibrate},

    {"POST", "/v1/enroll", ROLE_ATTENDANT, ON_IMAGES, post_enroll},
    {"POST", "/v1/verify", ROLE_ATTENDANT, ON_IMAGES, post_verify},
    {"POST", "/v1/identify", ROLE_ATTENDANT, ON_IMAGES, post_identify},
    {"GET", "/v1/people", ROLE_ATTENDANT, 0, get_people},
    {"DELETE", "/v1/people", ROLE_ATTENDANT, 0, delete_person},
    {"GET", "/v1/audit", ROLE_ATTENDANT, 0, get_audit},

    {"GET", "/v1/screen", ROLE_KIOSK, NEEDS_CAMERA, get_screen},
    {"POST", "/v1/touch", ROLE_KIOSK, NEEDS_CAMERA, post_touch},
    {"POST", "/v1/capture", ROLE_ATTENDANT, NEEDS_CAMERA, post_capture},
    {"DELETE", "/v1/capture", ROLE_ATTENDANT, NEEDS_CAMERA, delete_capture},
};

const int ROUTE_COUNT = COUNT(ROUTES);

_Static_assert(COUNT(ROUTES) <= MAX_ROUTES, "each route needs its histogram");
