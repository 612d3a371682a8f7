#include "server/outputs.h"

#include <math.h>

static const double DOOR_CHECK_SECONDS = 2, BLINK_SECONDS = 0.5;

void outputs_init(outputs *o, output_settings settings, journal *j) {
    *o = (outputs){.settings = settings,
                   .journal = j,
                   .nir = lamp_named(settings.leds, "limbus-nir"),
                   .green = lamp_named(settings.leds, "limbus-green"),
                   .red = lamp_named(settings.leds, "limbus-red"),
                   .door = lamp_named(settings.door_seconds > 0 ? settings.leds : NULL, "limbus-door")};
}

static void hold(outputs *o, lamp *l, fault part, bool lit, double seconds, const char *other_fault) {
    const limbus_status status = lamp_hold(l, lit, seconds);
    if (l->written == seconds && l->folder[0])
        journal_set_fault(o->journal, part, status ? limbus_last_error() : other_fault);
}

void outputs_show(outputs *o, const kiosk_view *view, double seconds) {
    const kiosk_phase phase = view->phase;
    const bool capturing = phase == PHASE_CAPTURING, blink = fmod(seconds, 2 * BLINK_SECONDS) < BLINK_SECONDS;
    const bool good = phase == PHASE_WELCOME || phase == PHASE_CAPTURED;
    const bool bad = phase == PHASE_REFUSED || phase == PHASE_TRY_AGAIN || phase == PHASE_PAUSED;
    const bool broken = phase == PHASE_NO_CAMERA || phase == PHASE_FAILED;
    hold(o, &o->nir, FAULT_NIR, capturing, seconds,
         view->lamp_seems_dead ? "the picture is dark, and switching the LEDs on does not brighten it" : NULL);
    hold(o, &o->green, FAULT_GREEN, good || (capturing && blink), seconds, NULL);
    hold(o, &o->red, FAULT_RED, bad || (broken && blink), seconds, NULL);
    if (seconds - o->door_checked >= DOOR_CHECK_SECONDS) {
        o->door_checked = seconds;
        journal_set_fault(o->journal, FAULT_DOOR, lamp_check(&o->door) ? limbus_last_error() : NULL);
    }
}

void outputs_open_door(outputs *o, const json_t *welcome) {
    if (lamp_pulse(&o->door, o->settings.door_seconds))
        journal_set_fault(o->journal, FAULT_DOOR, limbus_last_error());
    if (o->settings.webhook)
        webhook_send(o->settings.webhook, welcome);
}
