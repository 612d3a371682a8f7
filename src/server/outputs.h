/* What a station drives besides its screen: the LEDs, the door's line and the webhook. */
#pragma once

#include "capture/kiosk.h"
#include "capture/lamp.h"
#include "server/webhook.h"

typedef struct {
    const char *leds;    /* the LED class's folder; NULL if there are no LEDs */
    double door_seconds; /* for which a welcome raises the door's line; 0 if there is none */
    webhook *webhook;    /* or NULL */
} output_settings;

typedef struct {
    output_settings settings;
    journal *journal;
    lamp nir, green, red, door;
    double door_checked;
} outputs;

void outputs_init(outputs *o, output_settings settings, journal *j);
/* Call it several times a second. Reports failures to the journal. */
void outputs_show(outputs *o, const kiosk_view *view, double seconds);
void outputs_open_door(outputs *o, const json_t *welcome);
