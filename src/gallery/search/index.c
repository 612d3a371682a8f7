#include "gallery/search/index.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/status.h"
#include "iris/engine.h"
#include "iris/match.h"

typedef struct {
    int64_t id;
    template_fields fields;
} entry;

struct search_index {
    const limbus_engine *engine;
    pthread_rwlock_t lock;
    entry *entries;
    size_t count, capacity;
};

limbus_status index_open(const limbus_engine *engine, search_index **index) {
    if (!(*index = calloc(1, sizeof **index)))
        return FAIL_PLAIN(LIMBUS_NO_MEMORY);
    (*index)->engine = engine;
    pthread_rwlock_init(&(*index)->lock, NULL);
    return LIMBUS_OK;
}

void index_close(search_index *index) {
    if (index)
        free(index->entries);
    free(index);
}

static entry *find(search_index *index, int64_t id) {
    for (size_t i = 0; i < index->count; i++)
        if (index->entries[i].id == id)
            return &index->entries[i];
    return NULL;
}

static limbus_status open_own(const search_index *index, const limbus_template *sealed, template_fields *fields) {
    TRY(template_open(sealed, fields));
    return fields->encoder_id == index->engine->encoder_id ? LIMBUS_OK : FAIL_PLAIN(LIMBUS_OTHER_ENCODER);
}

limbus_status index_add(search_index *index, const int64_t *ids, const limbus_template *templates, size_t count) {
    for (size_t i = 0; i < count; i++)
        TRY(open_own(index, &templates[i], &(template_fields){0}));
    pthread_rwlock_wrlock(&index->lock);
    entry *grown = reallocarray(index->entries, index->count + count + 1, sizeof *grown);
    if (grown)
        index->entries = grown;
    for (size_t i = 0; grown && i < count; i++) {
        entry *e = find(index, ids[i]);
        e = e ? e : &index->entries[index->count++];
        e->id = ids[i];
        template_open(&templates[i], &e->fields);
    }
    pthread_rwlock_unlock(&index->lock);
    return grown ? LIMBUS_OK : FAIL_PLAIN(LIMBUS_NO_MEMORY);
}

bool index_remove(search_index *index, int64_t id) {
    pthread_rwlock_wrlock(&index->lock);
    entry *e = find(index, id);
    if (e) {
        *e = index->entries[--index->count];
        explicit_bzero(&index->entries[index->count], sizeof *e);
    }
    pthread_rwlock_unlock(&index->lock);
    return e;
}

bool index_get(search_index *index, int64_t id, limbus_template *stored) {
    pthread_rwlock_rdlock(&index->lock);
    const entry *e = find(index, id);
    if (e)
        memcpy(stored, &e->fields, sizeof *stored);
    pthread_rwlock_unlock(&index->lock);
    return e;
}

size_t index_count(search_index *index) {
    pthread_rwlock_rdlock(&index->lock);
    const size_t count = index->count;
    pthread_rwlock_unlock(&index->lock);
    return count;
}

static int by_rank(const void *first, const void *second) {
    const search_hit *a = first, *b = second;
    if (a->probe != b->probe)
        return a->probe < b->probe ? -1 : 1;
    if (a->distance != b->distance)
        return a->distance < b->distance ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

static limbus_status search_one(search_index *index, const template_fields *probe, int64_t tag, int64_t above,
                                float limit, search_hits *found) {
    for (size_t i = 0; i < index->count && !template_flaw(probe); i++) {
        const entry *e = &index->entries[i];
        if (e->id <= above || template_flaw(&e->fields))
            continue;
        const limbus_comparison c = compare_codes(index->engine->tally, &probe->code, &e->fields.code, probe->planes);
        if (c.reason || c.distance > limit)
            continue;
        search_hit *grown = reallocarray(found->hits, found->count + 1, sizeof *grown);
        if (!grown)
            return FAIL_PLAIN(LIMBUS_NO_MEMORY);
        found->hits = grown;
        grown[found->count++] = (search_hit){tag, e->id, c.distance, c.rotation_deg, c.overlap};
    }
    return LIMBUS_OK;
}

static limbus_status finish(search_index *index, limbus_status status, search_hits *found) {
    pthread_rwlock_unlock(&index->lock);
    if (status) {
        free(found->hits);
        *found = (search_hits){0};
    }
    if (found->count)
        qsort(found->hits, found->count, sizeof *found->hits, by_rank);
    return status;
}

limbus_status index_search(search_index *index, const limbus_template *probes, size_t count, float limit,
                           search_hits *found) {
    *found = (search_hits){0};
    limbus_status status = LIMBUS_OK;
    pthread_rwlock_rdlock(&index->lock);
    for (size_t i = 0; !status && i < count; i++) {
        template_fields probe;
        status = open_own(index, &probes[i], &probe);
        if (!status)
            status = search_one(index, &probe, (int64_t)i, INT64_MIN, limit, found);
    }
    return finish(index, status, found);
}

limbus_status index_pairs(search_index *index, float limit, pairs_progress *progress, void *context,
                          search_hits *found) {
    *found = (search_hits){0};
    limbus_status status = LIMBUS_OK;
    pthread_rwlock_rdlock(&index->lock);
    for (size_t i = 0; !status && i < index->count; i++) {
        const entry *e = &index->entries[i];
        status = search_one(index, &e->fields, e->id, e->id, limit, found);
        if (progress && !progress(context, i + 1, index->count))
            break;
    }
    return finish(index, status, found);
}
