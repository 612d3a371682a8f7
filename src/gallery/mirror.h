/* The gallery's copy in memory: templates in the search index, and a roster of whose they are. */
#pragma once

#include <pthread.h>

#include "gallery/person.h"
#include "gallery/search/index.h"

typedef struct {
    uint32_t second_eye; /* bit n: sample n is of eye 1 */
    uint8_t samples;
    char name[];
} roster_entry;

/* It changes only in a transaction, and under its own lock. So either is enough to read it. */
typedef struct {
    pthread_rwlock_t lock;
    search_index *index; /* NULL until it is first loaded; its ids are sample_id's */
    roster_entry **roster;
    size_t capacity;
    int shares;
    bool loaded;
    int64_t revision;
    /* Why it must not be searched, although loaded: a change could not be read, or this station was shut out. */
    limbus_status fault;
    char fault_message[ERROR_MESSAGE_SIZE];
} mirror;

/* In a transaction: reads the changes since the last, if the mirror is in use. Fails only if the store is out of
 * reach; any other failure becomes the mirror's fault, so that the gallery can still be mended. */
limbus_status mirror_follow(limbus_gallery *g);
/* Stops searches after a failure that waiting will not mend. */
void mirror_note_failure(mirror *m, limbus_status status);
void mirror_free(mirror *m);

/* Loads the mirror if need be, and holds it still until mirror_release. Not in a transaction. */
limbus_status mirror_hold(limbus_gallery *g);
void mirror_release(limbus_gallery *g);
/* LIMBUS_OK, or its fault. */
limbus_status mirror_check(const mirror *m);

/* NULL if the person is not there. The id must be in the mirror's share. */
const roster_entry *mirror_person(const mirror *m, int64_t id);

/* In a transaction: calls `visit` with the id of each person changed after `revision`, or with 0 for everyone. */
typedef limbus_status change_visitor(limbus_gallery *g, int64_t person, void *context);
limbus_status each_change(limbus_gallery *g, int64_t revision, change_visitor *visit, void *context);
