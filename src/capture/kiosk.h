/* What a station does with each frame: wake, advise, decide, show the result, and sleep again.
 *
 * It has no thread, clock or device of its own, so tests drive it frame by frame.
 */
#pragma once

#include "base/status.h"
#include "limbus/gallery.h"

typedef enum {
    PHASE_ASLEEP,
    PHASE_CAPTURING,
    PHASE_NO_CAMERA,
    PHASE_PAUSED, /* after too many refusals */

    /* How a capture ended. */
    PHASE_WELCOME,
    PHASE_REFUSED,
    PHASE_TRY_AGAIN,
    PHASE_CAPTURED, /* for the attendant */
    PHASE_FAILED,   /* the gallery could not be searched */
    PHASES
} kiosk_phase;

extern const char *const PHASE_NAMES[PHASES];

/* The first three start a capture, and are its purpose. An attendant's takes over from a visitor's. */
typedef enum { ORDER_RECOGNISE, ORDER_ENROL, ORDER_MEASURE, ORDER_CANCEL, ORDER_NONE } kiosk_order;

enum { KIOSK_SHOTS = 3, MAX_MEASURED = 64 };

typedef struct {
    kiosk_phase phase;
    kiosk_order purpose;
    int changes; /* of phase, so far */
    /* While capturing, it changes slowly enough to be read; LIMBUS_NO_IRIS means that no eyes are in view. In
     * PHASE_TRY_AGAIN, the capture's commonest. */
    limbus_status advice;
    limbus_eyes eyes;
    limbus_quality right, left;
    float closeness;         /* 0 at the far end of the working range and 1 at the near; meaningless without eyes */
    limbus_candidate person; /* in PHASE_WELCOME */
    double seconds_taken;    /* from the first frame with eyes to the end of the capture */
    bool lamp_seems_dead;    /* a capture failed for want of light, and lighting the lamp had changed nothing */
} kiosk_view;

typedef struct {
    float least_radius, most_radius; /* of an iris, in pixels, at the ends of the working range */
    double false_positive_rate;      /* the gallery's */
} kiosk_settings;

typedef struct {
    kiosk_view view;
    limbus_capture *capture;               /* holds the shots in PHASE_CAPTURED */
    limbus_quality measured[MAX_MEASURED]; /* of every iris seen for ORDER_MEASURE */
    int measured_count;

    /* Private. Times are in seconds. */
    kiosk_settings settings;
    limbus_gallery *gallery;
    limbus_workspace *workspace;
    double phase_since, eyes_seen, refusals_due;
    bool person_left; /* since the last capture: one who stays is not captured twice */
    float unlit_grey;
    struct kiosk_attempt {
        double first_eyes, advice_since; /* the first is negative until there are eyes */
        int advised[LAST_ADVICE - LIMBUS_NO_IRIS + 1], searches;
        float searched_score, lit_grey;
    } attempt;
} kiosk;

/* Close it even after a failure. */
limbus_status kiosk_open(const limbus_engine *engine, limbus_gallery *gallery, kiosk_settings settings, kiosk *k);
void kiosk_close(kiosk *k);

void kiosk_obey(kiosk *k, kiosk_order order, double seconds);
/* `frame` is NULL while the camera gives none. A capture that this cuts short goes on when the frames do, if that is
 * soon. Fails only in entering PHASE_FAILED. */
limbus_status kiosk_step(kiosk *k, const limbus_image *frame, double seconds);

/* Whether an attendant's capture is under way, or waits for the camera. */
bool kiosk_is_attended(const kiosk *k);
