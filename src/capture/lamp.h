/* An output line behind the kernel's LED class: a lamp, or a door's relay.
 *
 * The line is only ever raised through the "transient" trigger, whose timer runs in the kernel. So it drops by itself
 * if this program hangs or dies.
 */
#pragma once

#include <limits.h>

#include "limbus/limbus.h"

typedef struct {
    char folder[PATH_MAX]; /* such as /sys/class/leds/limbus-nir; empty for a lamp that is not fitted */
    bool lit;
    double written;       /* when, in seconds */
    limbus_status status; /* of the last write */
} lamp;

/* `root` is the LED class's folder, or NULL for a lamp that does nothing. */
lamp lamp_named(const char *root, const char *label);

/* Call it several times a second: a lamp goes out a second after the last call. It writes at a change, and otherwise
 * twice a second, so that a line that fails or returns is noticed. */
limbus_status lamp_hold(lamp *l, bool lit, double seconds);
/* Raises the line for that long from now. */
limbus_status lamp_pulse(lamp *l, double duration_seconds);
/* Whether the line could be raised. Leaves it as it is. */
limbus_status lamp_check(const lamp *l);
