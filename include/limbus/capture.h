/* From the frames of any camera to the best images of both irises: tracking, quality and capture. */
#ifndef LIMBUS_CAPTURE_H
#define LIMBUS_CAPTURE_H

#include "limbus.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* ---- Tracking ---- */

/* Start from a zeroed one. Times are in seconds, on any clock that does not run backwards. */
typedef struct {
    limbus_eyes eyes; /* steadied, and held over a moment in which they were lost */
    int blinks;
    float blinks_per_minute; /* of the time that eyes were in view */

    /* Private. */
    double last_seen, last_open, last_blink, in_view;
    bool was_open, shut;
} limbus_tracker;

/* Takes what limbus_find_eyes found in the next frame. */
void limbus_track(limbus_tracker *tracker, const limbus_eyes *found, double seconds);

/* ---- Quality ---- */

typedef struct {
    /* These follow ISO/IEC 29794-6; docs/quality.md gives each formula. They never cause a refusal by themselves. */
    float usable_area, iris_sclera_contrast, iris_pupil_contrast, pupil_circularity, grey_scale_use;
    float iris_radius, pupil_dilation, concentricity, margin, sharpness;

    float snr;             /* (mean sclera - mean iris) / deviation of the sclera; 0 if no sclera shows */
    float height_to_width; /* of the iris between the lids */

    float score;          /* 0 to 100: the higher, the less likely a false non-match */
    limbus_status advice; /* LIMBUS_OK if the image is fit to enrol; else what the person should do */
} limbus_quality;

limbus_status limbus_assess(limbus_workspace *workspace, const limbus_image *image,
                            const limbus_segmentation *segmentation, limbus_quality *quality);

/* ---- Capture ---- */

/* Keeps the best crops of each eye. It belongs to one thread at a time, and allocates only when opened. */
typedef struct limbus_capture limbus_capture;

enum { LIMBUS_MAX_SHOTS = 16 };

typedef struct {
    limbus_tracker tracker;
    limbus_status advice; /* on the latest frame; LIMBUS_OK if one of its eyes was fit to enrol */
    bool done;            /* each eye in view has its shots, and they have stopped getting better */

    /* Of the latest frame, fit to enrol or not. */
    limbus_quality right, left; /* zero where no iris was found, with the advice LIMBUS_NO_IRIS */
    limbus_sample sample;       /* the irises that can decide a comparison */
} limbus_capture_progress;

typedef struct {
    limbus_image crop; /* owned by the capture; valid until its next frame */
    limbus_quality quality;
    int frame; /* counted from 0 */
    limbus_template code;
} limbus_shot;

/* `shots` is how many to keep of each eye, 1 to LIMBUS_MAX_SHOTS. A capture is of one person: it starts afresh
 * when an iris differs from the one kept, or the eyes have been out of view for half a second. */
limbus_status limbus_capture_open(const limbus_engine *engine, int shots, limbus_capture **capture);
void limbus_capture_close(limbus_capture *capture);
/* Forgets the shots and the tracking, for the next person. */
void limbus_capture_reset(limbus_capture *capture);
limbus_status limbus_capture_add(limbus_capture *capture, const limbus_image *frame, double seconds,
                                 limbus_capture_progress *progress);
/* Rank 0 is the best. Returns NULL past the last. */
const limbus_shot *limbus_capture_shot(const limbus_capture *capture, limbus_side side, int rank);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
