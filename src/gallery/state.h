/* The insides of an open gallery, and the transactions through which everything reaches its store. */
#pragma once

#include <limits.h>
#include <pthread.h>

#include "gallery/audit.h"
#include "gallery/mirror.h"

#define PATIENCE 60.0 /* seconds that a change waits for other writers */

struct limbus_gallery {
    const limbus_engine *engine;      /* may be NULL */
    limbus_gallery_settings settings; /* its key_file is read only while the gallery opens */
    char key_file[PATH_MAX];
    bool key_is_new;

    /* One transaction at a time. Searches never take this lock, so a slow store cannot hold them up. */
    pthread_mutex_t store_lock;
    store store;
    store_header header; /* as this transaction began; a writer changes it, and it is stored at the end */
    gallery_key key;
    int64_t station;
    person_record *record; /* scratch for the transaction */
    bool erased;           /* by this transaction: the journal is purged before the call returns */
    double unpurged_since; /* when the oldest change that may still be in the journal was seen; else 0 */

    mirror mirror;
    pthread_mutex_t flush_lock; /* one thread at a time stores the queue of events; taken before store_lock */

    /* For what follows; held only briefly, and last of all locks. */
    pthread_mutex_t state_lock;
    store_header committed;
    double heard; /* when a transaction last began; 0 if the last try failed */
    event_queue queue;
    bool closing, has_follower;
    pthread_cond_t wake;
    pthread_t follower;
};

typedef enum { READING, WRITING, WRITING_IF_FREE } access_mode;

typedef limbus_status transaction(limbus_gallery *g, void *context);

/* Runs `work`, which may be NULL, with the header, the key and the mirror up to date. All of its changes are stored or
 * none, and they are in the mirror when this returns. */
limbus_status transact(limbus_gallery *g, access_mode mode, transaction *work, void *context);

/* In a writing transaction: has every station read this person again, or with 0 everyone. */
limbus_status note_change(limbus_gallery *g, int64_t person);

/* In a transaction: calls `visit` with each person in g->record, by rising id. It may write. */
limbus_status each_person(limbus_gallery *g, transaction *visit, void *context);

void report_progress(const limbus_gallery *g, int64_t done, int64_t total);
/* Fails without an engine, or if it is not the one that made the gallery's templates. */
limbus_status check_encoder(const limbus_gallery *g, const store_header *header);
