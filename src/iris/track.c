#include "limbus/capture.h"

#include "base/maths.h"

static const double HOLD_SECONDS = 0.2, LONGEST_BLINK = 1.5;
static const double SHORTEST_GAP = 0.2; /* a lid that flutters as it opens makes one blink, not two */
static const float JITTER = 0.01f;      /* of the span: smaller moves are damped, larger ones followed at once */

static void steady(limbus_eye *eye, const limbus_eyes *before) {
    for (const limbus_eye *old = before->eyes; old < before->eyes + before->count; old++) {
        if (old->side != eye->side)
            continue;
        const float jitter = (eye->open ? 1.0f : 8.0f) * JITTER * old->span; /* a shut eye's centre is a rough guess */
        const float share = clamp(length(eye->x - old->x, eye->y - old->y) / jitter, 0.3f, 1);
        eye->x = mix(old->x, eye->x, share);
        eye->y = mix(old->y, eye->y, share);
        eye->span = mix(old->span, eye->span, clamp(fabsf(eye->span - old->span) / (2 * jitter), 0.3f, 1));
    }
}

/* A blink is open, then every eye in view shut, then open again. */
static void count_blinks(limbus_tracker *t, bool open, double seconds) {
    if (open && t->shut && t->was_open && seconds - t->last_open <= LONGEST_BLINK) {
        t->blinks += !t->blinks || seconds - t->last_blink > SHORTEST_GAP;
        t->last_blink = seconds;
    }
    t->shut = !open;
    t->was_open |= open;
    t->last_open = open ? seconds : t->last_open;
}

void limbus_track(limbus_tracker *t, const limbus_eyes *found, double seconds) {
    if (!t || !found)
        return;
    if (found->count > 0) {
        limbus_eyes eyes = *found;
        eyes.count = min_int(eyes.count, COUNT(eyes.eyes));
        bool open = false;
        for (int i = 0; i < eyes.count; i++) {
            steady(&eyes.eyes[i], &t->eyes);
            open |= eyes.eyes[i].open;
        }
        count_blinks(t, open, seconds);
        t->in_view += t->eyes.count ? seconds - t->last_seen : 0;
        t->eyes = eyes;
        t->last_seen = seconds;
    } else if (seconds - t->last_seen > HOLD_SECONDS) {
        t->eyes.count = 0;
        t->was_open = false;
    }
    t->blinks_per_minute = t->in_view > 0 ? (float)(60 * t->blinks / t->in_view) : 0;
}
