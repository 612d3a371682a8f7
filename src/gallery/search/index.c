#include "gallery/search/index.h"

#include <omp.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/status.h"
#include "gallery/search/scan.h"
#include "iris/engine.h"

/* A long search goes in rounds, so that a change waits for one round at most. */
enum { THREAD_ROUND_PAIRS = 8 << 20, GPU_ROUND_PAIRS = 256 << 20, ROUND_PROBES_STEP = 16, MOST_ROUND_PROBES = 1024 };

struct search_index {
    const limbus_engine *engine;
    sieve_kernel *sieve;
    pthread_rwlock_t lock;
    shelf shelf;
    gpu_shelf gpu;
};

limbus_status index_open_on(const limbus_engine *engine, const gpu_search_module *gpu, search_index **index) {
    if (!(*index = malloc(sizeof **index)))
        return FAIL_PLAIN(LIMBUS_NO_MEMORY);
    const sieve_variant sieve = sieve_for(engine->isa);
    **index = (search_index){.engine = engine,
                             .sieve = sieve.run,
                             .lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
                             .shelf.row_bytes = gpu ? GPU_ROW_BYTES : sieve.row_bytes,
                             .gpu = {.module = gpu, .turn = PTHREAD_MUTEX_INITIALIZER}};
    return LIMBUS_OK;
}

limbus_status index_open(const limbus_engine *engine, search_index **index) {
    const void *gpu;
    *index = NULL;
    TRY(device_module(engine->gpu.module ? "cuda" : NULL, GPU_SEARCH_MODULE, &gpu));
    return index_open_on(engine, gpu, index);
}

void index_close(search_index *index) {
    if (!index)
        return;
    gpu_shelf_free(&index->gpu);
    shelf_free(&index->shelf);
    free(index);
}

static limbus_status open_eye(const search_index *index, const limbus_template *sealed, stored_eye *eye) {
    template_fields fields;
    TRY(template_open(sealed, &fields));
    if (fields.encoder_id != index->engine->encoder_id)
        return FAIL_PLAIN(LIMBUS_OTHER_ENCODER);
    *eye = (stored_eye){fields.planes, fields.flaw, fields.side, !template_flaw(&fields), fields.code};
    return LIMBUS_OK;
}

static void wipe_and_free(void *memory, size_t size) {
    if (memory)
        explicit_bzero(memory, size);
    free(memory);
}

limbus_status index_add(search_index *index, const int64_t *ids, const limbus_template *templates, size_t count) {
    stored_eye *eyes = reallocarray(NULL, count + 1, sizeof *eyes);
    limbus_status status = eyes ? LIMBUS_OK : FAIL_PLAIN(LIMBUS_NO_MEMORY);
    for (size_t i = 0; !status && i < count; i++)
        status = open_eye(index, &templates[i], &eyes[i]);
    if (!status) {
        pthread_rwlock_wrlock(&index->lock);
        status = shelf_add(&index->shelf, ids, eyes, count);
        pthread_rwlock_unlock(&index->lock);
    }
    wipe_and_free(eyes, count * sizeof *eyes);
    return status;
}

bool index_remove(search_index *index, int64_t id) {
    pthread_rwlock_wrlock(&index->lock);
    const bool known = shelf_remove(&index->shelf, id);
    pthread_rwlock_unlock(&index->lock);
    return known;
}

bool index_get(search_index *index, int64_t id, limbus_template *stored) {
    pthread_rwlock_rdlock(&index->lock);
    const stored_eye *eye = shelf_find(&index->shelf, id);
    if (eye)
        template_seal(&(template_fields){.planes = eye->planes,
                                         .flaw = eye->flaw,
                                         .side = eye->side,
                                         .encoder_id = index->engine->encoder_id,
                                         .code = eye->code},
                      stored);
    pthread_rwlock_unlock(&index->lock);
    return eye;
}

size_t index_count(search_index *index) {
    pthread_rwlock_rdlock(&index->lock);
    const size_t count = index->shelf.count;
    pthread_rwlock_unlock(&index->lock);
    return count;
}

/* Where a search's probes come from: the caller, or else the index itself, by id. */
typedef struct {
    const limbus_template *templates;
    const int64_t *above; /* may be NULL with templates */
    size_t count;
    pairs_progress *progress;
    void *context;
} probe_source;

static limbus_status load_probe(const search_index *index, const probe_source *source, size_t i, scan_probe *probe) {
    probe->above = source->above ? source->above[i] : INT64_MIN;
    probe->tag = source->templates ? (int64_t)i : probe->above;
    if (source->templates)
        return open_eye(index, &source->templates[i], &probe->eye);
    const stored_eye *eye = shelf_find(&index->shelf, probe->above);
    probe->eye = eye ? *eye : (stored_eye){0};
    return LIMBUS_OK;
}

static int probes_in_round(const search_index *index) {
    const size_t pairs = index->gpu.module ? GPU_ROUND_PAIRS : (size_t)THREAD_ROUND_PAIRS * omp_get_max_threads();
    const size_t probes = (pairs / (index->shelf.count + 1) / ROUND_PROBES_STEP + 1) * ROUND_PROBES_STEP;
    return probes > MOST_ROUND_PROBES ? MOST_ROUND_PROBES : (int)probes;
}

static int by_rank(const void *first, const void *second) {
    const search_hit *a = first, *b = second;
    if (a->probe != b->probe)
        return a->probe < b->probe ? -1 : 1;
    if (a->distance != b->distance)
        return a->distance < b->distance ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

static limbus_status run_search(search_index *index, const probe_source *source, float limit, search_hits *found) {
    *found = (search_hits){0};
    const size_t capacity = source->count < MOST_ROUND_PROBES ? source->count + 1 : MOST_ROUND_PROBES;
    scan_probe *probes = malloc(capacity * sizeof *probes);
    limbus_status status = probes ? LIMBUS_OK : FAIL_PLAIN(LIMBUS_NO_MEMORY);
    for (size_t done = 0; !status && done < source->count;) {
        scan round = {
            &index->shelf, index->engine->tally, index->sieve, index->gpu.module ? &index->gpu : NULL, probes, 0,
            limit};
        pthread_rwlock_rdlock(&index->lock);
        for (const int most = probes_in_round(index); !status && round.count < most && done < source->count; done++) {
            status = load_probe(index, source, done, &probes[round.count]);
            round.count += !status && probes[round.count].eye.usable;
        }
        if (!status)
            status = run_scan(&round, found);
        pthread_rwlock_unlock(&index->lock);
        if (source->progress && !source->progress(source->context, done, source->count))
            break;
    }
    wipe_and_free(probes, capacity * sizeof *probes);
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
    return index_search_above(index, probes, NULL, count, limit, found);
}

limbus_status index_search_above(search_index *index, const limbus_template *probes, const int64_t *above, size_t count,
                                 float limit, search_hits *found) {
    return run_search(index, &(probe_source){.templates = probes, .above = above, .count = count}, limit, found);
}

limbus_status index_pairs(search_index *index, float limit, pairs_progress *progress, void *context,
                          search_hits *found) {
    *found = (search_hits){0};
    pthread_rwlock_rdlock(&index->lock);
    const size_t count = index->shelf.count;
    int64_t *ids = reallocarray(NULL, count + 1, sizeof *ids);
    for (size_t slot = 0; ids && slot < count; slot++)
        ids[slot] = shelf_id(&index->shelf, slot);
    pthread_rwlock_unlock(&index->lock);
    const probe_source source = {.above = ids, .count = count, .progress = progress, .context = context};
    const limbus_status status = ids ? run_search(index, &source, limit, found) : FAIL_PLAIN(LIMBUS_NO_MEMORY);
    free(ids);
    return status;
}
