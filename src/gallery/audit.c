#include "gallery/audit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/maths.h"
#include "gallery/state.h"

enum { MAX_QUEUED_EVENTS = 1 << 22 }; /* 100 MB; hours of a busy server without its store */
enum { EVENTS_AT_ONCE = 4096 };

static const char *const KIND_NAMES[] = {
    "unknown", "enroll", "duplicate", "identify",   "verify",      "reject",
    "delete",  "export", "reencode",  "rotate_key", "add_station", "remove_station",
};

static limbus_status insert(limbus_gallery *g, queued_event event) {
    return store_execute(
        &g->store,
        "INSERT INTO limbus_events VALUES ((SELECT coalesce(max(id), 0) + 1 FROM limbus_events), $1, $2, $3, $4)",
        VALUES(INTEGER(event.time), INTEGER(event.kind), INTEGER(event.person), INTEGER(g->station)));
}

limbus_status audit_write(limbus_gallery *g, event_kind kind, int64_t person) {
    return insert(g, (queued_event){time(NULL), person, kind});
}

static limbus_status enqueue(event_queue *queue, queued_event event) {
    if (queue->count >= MAX_QUEUED_EVENTS)
        return FAIL(LIMBUS_UNAVAILABLE, "the audit log cannot be written, and too many events are waiting");
    if (queue->count == queue->capacity) {
        queued_event *grown = reallocarray(queue->events, 2 * queue->capacity + 16, sizeof *grown);
        if (!grown)
            return FAIL_PLAIN(LIMBUS_NO_MEMORY);
        queue->events = grown;
        queue->capacity = 2 * queue->capacity + 16;
    }
    queue->events[queue->count++] = event;
    return LIMBUS_OK;
}

limbus_status audit_later(limbus_gallery *g, event_kind kind, int64_t person) {
    pthread_mutex_lock(&g->state_lock);
    const limbus_status status = enqueue(&g->queue, (queued_event){time(NULL), person, kind});
    pthread_mutex_unlock(&g->state_lock);
    return status;
}

/* Returns false past the last. */
static bool queued_at(limbus_gallery *g, size_t index, queued_event *event) {
    pthread_mutex_lock(&g->state_lock);
    const bool there = index < g->queue.count;
    if (there)
        *event = g->queue.events[index];
    pthread_mutex_unlock(&g->state_lock);
    return there;
}

static limbus_status write_queue(limbus_gallery *g, void *context) {
    size_t *written = context;
    for (queued_event event; *written < EVENTS_AT_ONCE && queued_at(g, *written, &event); ++*written)
        TRY(insert(g, event));
    return LIMBUS_OK;
}

limbus_status audit_flush(limbus_gallery *g, bool patient) {
    if (!g)
        return FAIL_PLAIN(LIMBUS_BAD_ARGUMENT);
    limbus_status status = LIMBUS_OK;
    pthread_mutex_lock(&g->flush_lock);
    queued_event first;
    for (size_t written = EVENTS_AT_ONCE; !status && written == EVENTS_AT_ONCE && queued_at(g, 0, &first);) {
        written = 0;
        status = transact(g, patient ? WRITING : WRITING_IF_FREE, write_queue, &written);
        pthread_mutex_lock(&g->state_lock);
        if (!status) {
            g->queue.count -= written;
            memmove(g->queue.events, g->queue.events + written, g->queue.count * sizeof first);
        }
        pthread_mutex_unlock(&g->state_lock);
    }
    pthread_mutex_unlock(&g->flush_lock);
    return status;
}

limbus_status limbus_gallery_flush(limbus_gallery *g) {
    return audit_flush(g, true);
}

limbus_status limbus_gallery_log_export(limbus_gallery *g, int64_t id) {
    return g && id > 0 ? audit_later(g, EVENT_EXPORT, id) : FAIL_PLAIN(LIMBUS_BAD_ARGUMENT);
}

limbus_status limbus_gallery_log_match(limbus_gallery *g, int64_t id) {
    return g && id > 0 ? audit_later(g, EVENT_IDENTIFY, id) : FAIL_PLAIN(LIMBUS_BAD_ARGUMENT);
}

typedef struct {
    int64_t person, before;
    limbus_event *events;
    int capacity, *count;
} event_page;

static limbus_status take_event(void *context, const sql_value *row) {
    const event_page *page = context;
    limbus_event *event = &page->events[(*page->count)++];
    *event = (limbus_event){row[0].integer, row[1].integer, .person = row[3].integer, .station = row[4].integer};
    snprintf(event->kind, sizeof event->kind, "%s",
             KIND_NAMES[row[2].integer > 0 && row[2].integer < COUNT(KIND_NAMES) ? row[2].integer : 0]);
    return LIMBUS_OK;
}

static limbus_status read_events(limbus_gallery *g, void *context) {
    const event_page *page = context;
    return store_query(&g->store, take_event, context,
                       page->person
                           ? "SELECT * FROM limbus_events WHERE id < $1 AND person = $2 ORDER BY id DESC LIMIT $3"
                           : "SELECT * FROM limbus_events WHERE id < $1 AND 0 = $2 ORDER BY id DESC LIMIT $3",
                       VALUES(INTEGER(page->before), INTEGER(page->person), INTEGER(page->capacity)));
}

limbus_status limbus_gallery_events(limbus_gallery *g, int64_t person, int64_t before, limbus_event *events,
                                    int capacity, int *count) {
    if (!g || !events || capacity < 0 || !count)
        return FAIL_PLAIN(LIMBUS_BAD_ARGUMENT);
    *count = 0;
    audit_flush(g, false); /* a log that cannot be written can still be read */
    return transact(g, READING, read_events,
                    &(event_page){person, before ? before : INT64_MAX, events, capacity, count});
}
