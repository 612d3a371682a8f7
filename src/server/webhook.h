/* Tells a door controller of each welcome, by a signed POST, on a thread of its own. */
#pragma once

#include "server/journal.h"
#include "server/secret.h"

typedef struct webhook webhook;

/* Close it even after a failure. Failures to deliver go to the journal. */
limbus_status webhook_open(const char *url, const secret *signing_secret, journal *j, webhook **w);
void webhook_close(webhook *w);
/* Returns at once. An event that is not delivered within a few seconds is dropped: a door must not open late. */
void webhook_send(webhook *w, const json_t *event);
