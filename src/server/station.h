/* The running station. One thread films, and another judges the latest frame, so that the mirror stays smooth however
 * long a search takes. Any thread may call these. */
#pragma once

#include "capture/source.h"
#include "server/outputs.h"

typedef struct station station;

typedef struct {
    frame_source *source; /* must outlive the station */
    kiosk_settings kiosk;
    output_settings outputs;
} station_settings;

/* Close it even after a failure. */
limbus_status station_open(const limbus_engine *engine, limbus_gallery *gallery, journal *j, station_settings settings,
                           station **s);
/* Ends every wait, now and later, and puts the LEDs out. */
void station_interrupt(station *s);
void station_close(station *s);

/* What the screen should show. Waits up to a second for something newer than the "serial" `after`. There is a picture
 * while capturing; or, with `always_picture`, whenever there is a frame. */
json_t *station_screen(station *s, int64_t after, bool always_picture);
/* ORDER_RECOGNISE for a touch, or ORDER_CANCEL. */
void station_order(station *s, kiosk_order order);

typedef enum { CAPTURE_ENDED, CAPTURE_BUSY, CAPTURE_CANCELLED, CAPTURE_NO_CAMERA } capture_ending;

/* Captures for ORDER_ENROL or ORDER_MEASURE, and waits for the end. With CAPTURE_ENDED, `result` is {"shots"} or else
 * {"error"} with advice. */
capture_ending station_capture(station *s, kiosk_order purpose, json_t **result);

void station_write_metrics(station *s, FILE *out);
