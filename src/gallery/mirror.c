#include "gallery/mirror.h"

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/maths.h"
#include "gallery/state.h"

enum { BATCH_SAMPLES = 4 * PERSON_SAMPLES, CHANGES_AT_ONCE = 1024 };
enum { MAX_LOADERS = 8 }; /* threads; more would only wait for the one connection */

/* What one thread needs to move people from rows into the mirror. */
typedef struct {
    people_page page;
    person_record record;
    size_t count;
    int64_t ids[BATCH_SAMPLES];
    limbus_template templates[BATCH_SAMPLES];
} loader;

const roster_entry *mirror_person(const mirror *m, int64_t id) {
    return (size_t)(id / m->shares) < m->capacity ? m->roster[id / m->shares] : NULL;
}

static limbus_status make_room(mirror *m, int64_t last_person) {
    const size_t needed = (size_t)(last_person / m->shares) + 1, capacity = needed + needed / 8;
    if (needed <= m->capacity)
        return LIMBUS_OK;
    roster_entry **grown = reallocarray((void *)m->roster, capacity, sizeof(roster_entry *));
    if (!grown)
        return FAIL_PLAIN(LIMBUS_NO_MEMORY);
    memset((void *)(grown + m->capacity), 0, (capacity - m->capacity) * sizeof(roster_entry *));
    m->roster = grown;
    m->capacity = capacity;
    return LIMBUS_OK;
}

static void forget(mirror *m, int64_t id) {
    if (!mirror_person(m, id))
        return;
    roster_entry **entry = &m->roster[id / m->shares];
    for (int i = 0; i < (*entry)->samples; i++)
        index_remove(m->index, sample_id(id, i));
    explicit_bzero((*entry)->name, strlen((*entry)->name));
    free(*entry);
    *entry = NULL;
}

static limbus_status add_batch(mirror *m, loader *l) {
    const size_t count = l->count;
    l->count = 0;
    return count ? index_add(m->index, l->ids, l->templates, count) : LIMBUS_OK;
}

/* Puts the loader's record in the roster, and its templates in the batch. */
static limbus_status remember(limbus_gallery *g, loader *l) {
    mirror *m = &g->mirror;
    const person_record *record = &l->record;
    if (record->id > g->header.last_person || (size_t)(record->id / m->shares) >= m->capacity)
        return FAIL(LIMBUS_BAD_GALLERY, "the gallery's header is damaged");
    if (l->count + record->count > BATCH_SAMPLES)
        TRY(add_batch(m, l));
    const size_t name_size = strlen(record->name) + 1;
    roster_entry *entry = calloc(1, sizeof *entry + name_size);
    if (!entry)
        return FAIL_PLAIN(LIMBUS_NO_MEMORY);
    memcpy(entry->name, record->name, name_size);
    entry->samples = (uint8_t)record->count;
    for (int i = 0; i < entry->samples; i++) {
        entry->second_eye |= (uint32_t)record->samples[i].eye << i;
        l->ids[l->count] = sample_id(record->id, i);
        l->templates[l->count++] = record->samples[i].code;
    }
    m->roster[record->id / m->shares] = entry;
    return LIMBUS_OK;
}

static void free_loader(loader *l) {
    if (l) {
        people_page_free(&l->page);
        explicit_bzero(l, sizeof *l);
    }
    free(l);
}

typedef struct {
    pthread_mutex_t turn; /* at the store, and at the fields below */
    int64_t after, done;
    limbus_status status;
    char message[ERROR_MESSAGE_SIZE];
} shared_load;

/* Hands in the outcome of this thread's last page, and fetches its next. Returns whether there is one. */
static bool take_turn(limbus_gallery *g, shared_load *load, loader *l, limbus_status status) {
    pthread_mutex_lock(&load->turn);
    if (!status && !load->status) {
        l->page.after = load->after;
        status = people_page_next(&g->store, g->settings.share, g->settings.shares, &l->page);
        load->after = l->page.after;
        if (l->page.count)
            report_progress(g, load->done += l->page.count, g->header.people / g->settings.shares);
    }
    if (status && !load->status) {
        load->status = status;
        snprintf(load->message, sizeof load->message, "%s", limbus_last_error());
    }
    const bool more = !status && !load->status && l->page.count;
    pthread_mutex_unlock(&load->turn);
    return more;
}

static limbus_status load_page(limbus_gallery *g, loader *l) {
    for (int i = 0; i < l->page.count; i++) {
        TRY(people_page_decrypt(&l->page, &g->key, i, &l->record));
        TRY(remember(g, l));
    }
    return add_batch(&g->mirror, l);
}

static limbus_status load_everyone(limbus_gallery *g) {
    mirror *m = &g->mirror;
    for (size_t i = 0; i < m->capacity; i++)
        forget(m, (int64_t)i * m->shares + g->settings.share);
    shared_load load = {.turn = PTHREAD_MUTEX_INITIALIZER};
#pragma omp parallel num_threads(g->header.people <= PAGE_PEOPLE ? 1 : min_int(omp_get_max_threads(), MAX_LOADERS))
    {
        loader *l = calloc(1, sizeof *l);
        limbus_status status = l ? LIMBUS_OK : FAIL_PLAIN(LIMBUS_NO_MEMORY);
        while (take_turn(g, &load, l, status))
            status = load_page(g, l);
        free_loader(l);
    }
    if (load.status)
        return FAIL(load.status, "%s", load.message);
    if (m->shares == 1 && load.done != g->header.people)
        return FAIL(LIMBUS_BAD_GALLERY, "the gallery is damaged: it should hold %lld people, and holds %lld",
                    (long long)g->header.people, (long long)load.done);
    return LIMBUS_OK;
}

typedef struct {
    int count;
    int64_t revision, people[CHANGES_AT_ONCE];
} change_list;

static limbus_status take_change(void *context, const sql_value *row) {
    change_list *list = context;
    if (row[0].integer != ++list->revision || row[1].integer < 0 || list->count == CHANGES_AT_ONCE)
        return FAIL(LIMBUS_BAD_GALLERY, "the gallery's list of changes is damaged");
    list->people[list->count++] = row[1].integer;
    return LIMBUS_OK;
}

limbus_status each_change(limbus_gallery *g, int64_t revision, change_visitor *visit, void *context) {
    if (revision > g->header.revision) /* the database was restored from a backup */
        return visit(g, 0, context);
    for (change_list list = {.revision = revision}; list.revision < g->header.revision; list.count = 0) {
        TRY(store_query(&g->store, take_change, &list,
                        "SELECT id, person FROM limbus_changes WHERE id > $1 ORDER BY id LIMIT $2",
                        VALUES(INTEGER(list.revision), INTEGER(CHANGES_AT_ONCE))));
        for (int i = 0; i < max_int(list.count, 1); i++) {
            const int64_t person = list.count ? list.people[i] : 0;
            TRY(visit(g, person, context));
            if (!person)
                return LIMBUS_OK;
        }
    }
    return LIMBUS_OK;
}

/* For one person, or with 0 for everyone. */
static limbus_status prepare(limbus_gallery *g, int64_t person) {
    mirror *m = &g->mirror;
    TRY(check_encoder(g, &g->header));
    if (!m->index) {
        m->shares = g->settings.shares;
        TRY(index_open(g->engine, &m->index));
    }
    if (!person)
        TRY(store_integer(&g->store, &person, "SELECT max(id) FROM limbus_people", NO_PARAMETERS));
    /* The lesser, so that one damaged number cannot ask for gigabytes. */
    return make_room(m, person >= 0 && person < g->header.last_person ? person : g->header.last_person);
}

/* Searches wait while the mirror changes, but not while one person is fetched. */
static limbus_status apply_change(limbus_gallery *g, int64_t person, void *context) {
    mirror *m = &g->mirror;
    loader *l = context;
    if (person && person % g->settings.shares != g->settings.share)
        return LIMBUS_OK;
    const limbus_status found = person ? person_read(&g->store, &g->key, person, &l->record) : LIMBUS_OK;
    if (found && found != LIMBUS_NO_SUCH_PERSON)
        return found;
    pthread_rwlock_wrlock(&m->lock);
    limbus_status status = prepare(g, person);
    if (!status && person) {
        forget(m, person);
        if (!found && !(status = remember(g, l)))
            status = add_batch(m, l);
    } else if (!status) {
        status = load_everyone(g);
        m->loaded = !status;
    }
    pthread_rwlock_unlock(&m->lock);
    return status;
}

static void set_fault(mirror *m, limbus_status status) {
    pthread_rwlock_wrlock(&m->lock);
    m->fault = status;
    snprintf(m->fault_message, sizeof m->fault_message, "%s", status ? limbus_last_error() : "");
    pthread_rwlock_unlock(&m->lock);
}

void mirror_note_failure(mirror *m, limbus_status status) {
    if (m->loaded && (status == LIMBUS_WRONG_KEY || status == LIMBUS_BAD_GALLERY))
        set_fault(m, status);
}

limbus_status mirror_follow(limbus_gallery *g) {
    mirror *m = &g->mirror;
    if (!m->loaded || (m->revision == g->header.revision && !m->fault))
        return LIMBUS_OK;
    loader *l = malloc(sizeof *l);
    if (l) {
        l->page = (people_page){0};
        l->count = 0;
    }
    const limbus_status status = l ? each_change(g, m->revision, apply_change, l) : FAIL_PLAIN(LIMBUS_NO_MEMORY);
    free_loader(l);
    if (status == LIMBUS_UNAVAILABLE)
        return status;
    if (!status)
        m->revision = g->header.revision;
    if (status != m->fault)
        set_fault(m, status);
    return LIMBUS_OK;
}

limbus_status mirror_check(const mirror *m) {
    if (!m->loaded)
        return FAIL(LIMBUS_UNAVAILABLE, "the gallery is being read again");
    return m->fault ? FAIL(m->fault, "%s", m->fault_message) : LIMBUS_OK;
}

static limbus_status load(limbus_gallery *g, void *context) {
    (void)context;
    if (!g->mirror.loaded) {
        set_fault(&g->mirror, LIMBUS_OK);
        TRY(apply_change(g, 0, NULL));
        g->mirror.revision = g->header.revision;
    }
    return mirror_check(&g->mirror);
}

limbus_status limbus_gallery_load(limbus_gallery *g) {
    TRY(transact(g, READING, load, NULL));
    transact(g, READING, NULL, NULL); /* for what changed meanwhile */
    return LIMBUS_OK;
}

limbus_status mirror_hold(limbus_gallery *g) {
    pthread_rwlock_rdlock(&g->mirror.lock);
    if (!g->mirror.loaded) {
        mirror_release(g);
        TRY(limbus_gallery_load(g));
        pthread_rwlock_rdlock(&g->mirror.lock);
    }
    const limbus_status status = mirror_check(&g->mirror);
    if (status)
        mirror_release(g);
    return status;
}

void mirror_release(limbus_gallery *g) {
    pthread_rwlock_unlock(&g->mirror.lock);
}

void mirror_free(mirror *m) {
    for (size_t i = 0; i < m->capacity; i++)
        free(m->roster[i]);
    free((void *)m->roster);
    index_close(m->index);
}
