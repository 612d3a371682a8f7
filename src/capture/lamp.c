#include "capture/lamp.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/status.h"

static const double LEASE_SECONDS = 1;

lamp lamp_named(const char *root, const char *label) {
    lamp l = {.written = -LEASE_SECONDS};
    if (root)
        snprintf(l.folder, sizeof l.folder, "%s/%s", root, label);
    return l;
}

static limbus_status write_attribute(const lamp *l, const char *name, const char *value) {
    char path[PATH_MAX + 16];
    snprintf(path, sizeof path, "%s/%s", l->folder, name);
    const int file = open(path, O_WRONLY | O_CLOEXEC);
    const limbus_status status = file >= 0 && write(file, value, strlen(value)) >= 0
                                     ? LIMBUS_OK
                                     : FAIL(LIMBUS_FILE_ERROR, "cannot write %s: %s", path, strerror(errno));
    if (file >= 0)
        close(file);
    return status;
}

/* "state" is what the timer holds the line at. It exists only under the transient trigger, and choosing the trigger
 * again would make its files afresh, for root alone. */
limbus_status lamp_check(const lamp *l) {
    if (!l->folder[0] || write_attribute(l, "state", "1\n") == LIMBUS_OK)
        return LIMBUS_OK;
    TRY(write_attribute(l, "trigger", "transient\n"));
    return write_attribute(l, "state", "1\n");
}

/* The kernel ignores an activation while its timer runs, so the timer is cancelled first. */
limbus_status lamp_pulse(lamp *l, double duration_seconds) {
    if (!l->folder[0])
        return LIMBUS_OK;
    TRY(lamp_check(l));
    if (duration_seconds <= 0)
        return write_attribute(l, "activate", "0\n");
    char milliseconds[32];
    snprintf(milliseconds, sizeof milliseconds, "%.0f\n", 1000 * duration_seconds);
    TRY(write_attribute(l, "duration", milliseconds));
    TRY(write_attribute(l, "activate", "0\n"));
    return write_attribute(l, "activate", "1\n");
}

limbus_status lamp_hold(lamp *l, bool lit, double seconds) {
    if (lit != l->lit || seconds - l->written >= LEASE_SECONDS / 2) {
        l->status = lamp_pulse(l, lit ? LEASE_SECONDS : 0);
        l->lit = lit;
        l->written = seconds;
    }
    return l->status;
}
