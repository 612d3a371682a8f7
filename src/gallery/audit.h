/* The audit log: what happened to which id. It holds no name and no biometric. */
#pragma once

#include "limbus/gallery.h"

/* The numbers are part of the format. */
typedef enum {
    EVENT_ENROLL = 1,
    EVENT_DUPLICATE = 2,
    EVENT_IDENTIFY = 3,
    EVENT_VERIFY = 4,
    EVENT_REJECT = 5,
    EVENT_DELETE = 6,
    EVENT_EXPORT = 7,
    EVENT_REENCODE = 8,
    EVENT_ROTATE_KEY = 9,
    EVENT_ADD_STATION = 10,
    EVENT_REMOVE_STATION = 11,
} event_kind;

typedef struct {
    int64_t time, person;
    event_kind kind;
} queued_event;

typedef struct {
    queued_event *events;
    size_t count, capacity;
} event_queue;

/* In a writing transaction: the event is stored with the change, or not at all. */
limbus_status audit_write(limbus_gallery *g, event_kind kind, int64_t person);
/* For events that change nothing else, and should not wait for the disk. */
limbus_status audit_later(limbus_gallery *g, event_kind kind, int64_t person);
/* Stores those. Unless `patient`, it gives way to another writer. */
limbus_status audit_flush(limbus_gallery *g, bool patient);
