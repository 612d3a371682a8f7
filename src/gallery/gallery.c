/* Opening a gallery, its transactions, and the thread that follows other stations' changes. */
#include <signal.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "gallery/recognise.h"
#include "gallery/state.h"
#include "gallery/stations.h"
#include "iris/engine.h"

enum { FOLLOW_INTERVAL_NS = 200 * 1000 * 1000, SECOND_NS = 1000 * 1000 * 1000 };
static const double STALE_AFTER = 1, BRIEF_PATIENCE = 0.1, PURGE_PATIENCE = 10, PURGE_DELAY = 5; /* seconds */

static void publish(limbus_gallery *g, bool heard) {
    pthread_mutex_lock(&g->state_lock);
    if (heard)
        g->committed = g->header;
    g->heard = heard ? seconds_now() : 0;
    pthread_mutex_unlock(&g->state_lock);
}

static limbus_status bring_up_to_date(limbus_gallery *g) {
    TRY(store_read_header(&g->store, &g->header));
    if (g->station && g->unpurged_since == 0 && memcmp(&g->header, &g->committed, sizeof g->header) != 0)
        g->unpurged_since = seconds_now();
    if (!g->station || g->header.key_check != g->key.check)
        TRY(unlock_gallery(g));
    TRY(mirror_follow(g));
    publish(g, true);
    return LIMBUS_OK;
}

static limbus_status transact_locked(limbus_gallery *g, access_mode mode, transaction *work, void *context) {
    limbus_status status = store_begin(&g->store, mode != READING, mode == WRITING_IF_FREE ? BRIEF_PATIENCE : PATIENCE);
    if (status) {
        if (mode == READING)
            publish(g, false);
        return status;
    }
    status = bring_up_to_date(g);
    if (status) {
        publish(g, false);
        mirror_note_failure(&g->mirror, status);
    }
    const store_header before = g->header;
    if (!status && work)
        status = work(g, context);
    if (!status && memcmp(&before, &g->header, sizeof before) != 0)
        status = store_write_header(&g->store, &g->header);
    return store_end(&g->store, status);
}

limbus_status transact(limbus_gallery *g, access_mode mode, transaction *work, void *context) {
    if (!g)
        return FAIL_PLAIN(LIMBUS_BAD_ARGUMENT);
    pthread_mutex_lock(&g->store_lock);
    const limbus_status status = transact_locked(g, mode, work, context);
    /* The change is stored, whatever becomes of these two; the follower tries them again. */
    if (!status && mode == WRITING)
        transact_locked(g, READING, NULL, NULL);
    if (!status && g->erased)
        g->unpurged_since = store_purge(&g->store, PURGE_PATIENCE) ? seconds_now() : 0;
    g->erased = false;
    pthread_mutex_unlock(&g->store_lock);
    return status;
}

limbus_status note_change(limbus_gallery *g, int64_t person) {
    g->header.revision++;
    return store_execute(&g->store, "INSERT INTO limbus_changes VALUES ($1, $2)",
                         VALUES(INTEGER(g->header.revision), INTEGER(person)));
}

limbus_status each_person(limbus_gallery *g, transaction *visit, void *context) {
    people_page page = {0};
    limbus_status status;
    int64_t done = 0;
    while (!(status = people_page_next(&g->store, 0, 1, &page)) && page.count) {
        for (int i = 0; i < page.count && !status; i++) {
            status = people_page_decrypt(&page, &g->key, i, g->record);
            if (!status)
                status = visit(g, context);
        }
        if (status)
            break;
        report_progress(g, done += page.count, g->header.people);
    }
    people_page_free(&page);
    return status;
}

void report_progress(const limbus_gallery *g, int64_t done, int64_t total) {
    if (g->settings.progress && total > 0)
        g->settings.progress(g->settings.progress_context, done < total ? done : total, total);
}

limbus_status check_encoder(const limbus_gallery *g, const store_header *header) {
    if (!g->engine)
        return FAIL(LIMBUS_BAD_ARGUMENT, "the gallery was opened without an engine");
    if (header->people && (uint64_t)header->encoder_id != g->engine->encoder_id)
        return FAIL(LIMBUS_OTHER_ENCODER,
                    "the gallery's templates are from the encoder %016llx, not %016llx: use that one, or run 'limbus "
                    "gallery reencode'",
                    (unsigned long long)header->encoder_id, (unsigned long long)g->engine->encoder_id);
    return LIMBUS_OK;
}

/* Returns false once the gallery is closing. */
static bool rest(limbus_gallery *g) {
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_sec += (until.tv_nsec + FOLLOW_INTERVAL_NS) / SECOND_NS;
    until.tv_nsec = (until.tv_nsec + FOLLOW_INTERVAL_NS) % SECOND_NS;
    pthread_mutex_lock(&g->state_lock);
    for (int late = 0; !g->closing && !late;)
        late = pthread_cond_clockwait(&g->wake, &g->state_lock, CLOCK_MONOTONIC, &until);
    const bool open = !g->closing;
    pthread_mutex_unlock(&g->state_lock);
    return open;
}

/* Finishes a purge that a long reader held up, in this process or another. It also keeps the file itself complete, for
 * those who copy it without its journal. */
static void purge_if_due(limbus_gallery *g, double delay) {
    pthread_mutex_lock(&g->store_lock);
    if (g->unpurged_since > 0 && seconds_now() - g->unpurged_since >= delay && store_purge(&g->store, 0) == LIMBUS_OK)
        g->unpurged_since = 0;
    pthread_mutex_unlock(&g->store_lock);
}

static void *follow(void *gallery) {
    limbus_gallery *g = gallery;
    while (rest(g))
        if (transact(g, READING, NULL, NULL) == LIMBUS_OK) {
            audit_flush(g, false);
            purge_if_due(g, PURGE_DELAY);
        }
    return NULL;
}

/* Signals are for the program's own threads. */
static limbus_status start_follower(limbus_gallery *g) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    g->has_follower = pthread_create(&g->follower, NULL, follow, g) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return g->has_follower ? LIMBUS_OK : FAIL(LIMBUS_NO_MEMORY, "cannot start a thread");
}

static limbus_status look_for_gallery(limbus_gallery *g, bool create, bool *found) {
    TRY(store_begin(&g->store, create, PATIENCE));
    limbus_status status = store_holds_gallery(&g->store, found);
    if (!status && create && !*found) {
        randombytes_buf(g->header.id, sizeof g->header.id);
        status = store_create(&g->store, &g->header);
        if (!status)
            status = found_gallery(g);
        *found = true;
    }
    return store_end(&g->store, status);
}

static limbus_status open_store(limbus_gallery *g, const char *location) {
    g->record = malloc(sizeof *g->record);
    if (!g->record || sodium_init() < 0)
        return FAIL_PLAIN(LIMBUS_NO_MEMORY);
    const bool create = g->settings.create || !location;
    TRY(store_open(location, create, &g->store));
    bool found;
    TRY(look_for_gallery(g, false, &found));
    if (!found && create)
        TRY(look_for_gallery(g, true, &found));
    if (!found)
        return FAIL(LIMBUS_NO_GALLERY, "the %s holds no gallery: the first enrolment makes it",
                    is_database_address(location) ? "database" : "file");
    TRY(transact(g, READING, NULL, NULL));
    return start_follower(g);
}

limbus_gallery_settings limbus_gallery_default_settings(void) {
    return (limbus_gallery_settings){.keep_crops = true, .false_positive_rate = 1e-4, .shares = 1};
}

limbus_status limbus_gallery_open(const limbus_engine *engine, const char *location,
                                  const limbus_gallery_settings *settings, limbus_gallery **gallery) {
    if (!gallery)
        return FAIL_PLAIN(LIMBUS_BAD_ARGUMENT);
    *gallery = NULL;
    const limbus_gallery_settings chosen = settings ? *settings : limbus_gallery_default_settings();
    if (!(chosen.false_positive_rate > 0 && chosen.false_positive_rate <= 1))
        return FAIL(LIMBUS_BAD_ARGUMENT, "the false-positive rate must be above 0, and at most 1");
    if (chosen.share < 0 || chosen.share >= chosen.shares)
        return FAIL(LIMBUS_BAD_ARGUMENT, "there is no share %d of %d", chosen.share, chosen.shares);
    limbus_gallery *g = malloc(sizeof *g);
    if (!g)
        return FAIL_PLAIN(LIMBUS_NO_MEMORY);
    *g = (limbus_gallery){.engine = engine,
                          .settings = chosen,
                          .store_lock = PTHREAD_MUTEX_INITIALIZER,
                          .mirror.lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
                          .flush_lock = PTHREAD_MUTEX_INITIALIZER,
                          .state_lock = PTHREAD_MUTEX_INITIALIZER,
                          .wake = PTHREAD_COND_INITIALIZER};
    const limbus_status status = open_store(g, location);
    if (status)
        limbus_gallery_close(g);
    else
        *gallery = g;
    return status;
}

void limbus_gallery_close(limbus_gallery *g) {
    if (!g)
        return;
    if (g->has_follower) {
        pthread_mutex_lock(&g->state_lock);
        g->closing = true;
        pthread_cond_signal(&g->wake);
        pthread_mutex_unlock(&g->state_lock);
        pthread_join(g->follower, NULL);
        limbus_gallery_flush(g);
        purge_if_due(g, 0);
    }
    mirror_free(&g->mirror);
    store_close(&g->store);
    free(g->queue.events);
    free(g->record);
    sodium_memzero(g, sizeof *g);
    free(g);
}

limbus_gallery_info limbus_gallery_describe(limbus_gallery *g) {
    if (!g)
        return (limbus_gallery_info){.key_file = ""};
    pthread_mutex_lock(&g->state_lock);
    const store_header h = g->committed;
    const bool stale = g->heard == 0 || seconds_now() - g->heard > STALE_AFTER;
    pthread_mutex_unlock(&g->state_lock);
    limbus_gallery_info info = {.people = h.people,
                                .eyes = h.eyes,
                                .samples = h.samples,
                                .revision = h.revision,
                                .encoder_id = (uint64_t)h.encoder_id,
                                .threshold = search_threshold(g, h.people),
                                .stale = stale,
                                .key_is_new = g->key_is_new,
                                .key_file = g->key_file};
    sodium_bin2hex(info.id, sizeof info.id, h.id, sizeof h.id);
    return info;
}
