/* What has happened at the station lately, and what is wrong with it now. Any thread may call these.
 *
 * Events live in memory alone. Faults also go to standard error; names never do.
 */
#pragma once

#include <jansson.h>

#include "base/status.h"
#include "server/monitor.h"

enum { KEPT_EVENTS = 1000 };

typedef enum {
    FAULT_CAMERA,
    FAULT_NIR,
    FAULT_GREEN,
    FAULT_RED,
    FAULT_DOOR,
    FAULT_WEBHOOK,
    FAULT_SEARCH,
    FAULT_GALLERY,
    FAULTS
} fault;

extern const char *const FAULT_NAMES[FAULTS];

typedef struct {
    monitor monitor;
    json_t *events[KEPT_EVENTS]; /* event number n is at n % KEPT_EVENTS */
    int64_t first, next;
    char faults[FAULTS][ERROR_MESSAGE_SIZE]; /* empty where all is well */
    bool closing;
} journal;

void journal_init(journal *j);
/* Ends every wait, now and later. */
void journal_interrupt(journal *j);
void journal_free(journal *j);

/* Takes `details`, an object or NULL. Returns a copy of the event, to release. */
json_t *journal_add(journal *j, const char *type, json_t *details);
/* Takes the name of one who is deleted out of the events that are kept. */
void journal_forget(journal *j, int64_t person);
/* {"events", "last"}: those numbered above `after`, oldest first. Waits that long for one. */
json_t *journal_since(journal *j, int64_t after, double wait_seconds);

/* `cause` is NULL when the part works. Only a change makes an event. */
void journal_set_fault(journal *j, fault part, const char *cause);
/* An object, from the name of each part at fault to the cause. */
json_t *journal_faults(journal *j);
