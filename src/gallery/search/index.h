/* An index of templates in memory, under the caller's ids, and the search over it. docs/search.md gives the method.
 *
 * Any number of threads may add, remove and search at once. Whether a pair is found, and its distance, depend on the
 * two templates and the limit alone: not on the other eyes, the threads or the instruction set. */
#pragma once

#include "cuda/search.h"

typedef struct search_index search_index;

/* The engine must outlive the index, which takes only templates of its encoder. Closing NULL does nothing. */
limbus_status index_open(const limbus_engine *engine, search_index **index);
/* The same, but sieving on `gpu`, or on the CPU if that is NULL, whatever the engine's device. */
limbus_status index_open_on(const limbus_engine *engine, const gpu_search_module *gpu, search_index **index);
void index_close(search_index *index);

/* Adds all or none. An id that is present has its template replaced. For a bulk load, give some hundreds a call, from
 * several threads, roughly in the order of their ids. A flawed template is held, but never found. */
limbus_status index_add(search_index *index, const int64_t *ids, const limbus_template *templates, size_t count);
/* Wipes the template. Both return whether the id was there. */
bool index_remove(search_index *index, int64_t id);
bool index_get(search_index *index, int64_t id, limbus_template *stored);
size_t index_count(search_index *index);

/* A decided comparison: limbus_compare(probe, stored) gives the same numbers. */
typedef struct {
    int64_t probe; /* its place among the probes; from index_pairs, the lower id of the pair */
    int64_t id;
    float distance, rotation_deg, overlap;
} search_hit;

typedef struct {
    search_hit *hits; /* by probe, then distance, then id; release with free */
    size_t count;
    size_t compared; /* pairs that reached the full comparison */
} search_hits;

/* Finds every stored eye within distance `limit` of each probe, on all cores. A flawed probe finds nothing.
 * The tighter the limit, the faster the search; from LOOSEST_STAGED_LIMIT up, every pair is compared in full. */
limbus_status index_search(search_index *index, const limbus_template *probes, size_t count, float limit,
                           search_hits *found);
#define LOOSEST_STAGED_LIMIT 0.46f

/* The same, but each probe meets only the ids above its entry in `above`. If eyes were added in the order of their
 * ids, the others cost no time. */
limbus_status index_search_above(search_index *index, const limbus_template *probes, const int64_t *above, size_t count,
                                 float limit, search_hits *found);

/* Told how many of the eyes have been searched for. Returning false ends the work, with the pairs found so far. */
typedef bool pairs_progress(void *context, size_t done, size_t total);

/* Finds every pair of stored eyes within `limit`, once. `progress` may be NULL. */
limbus_status index_pairs(search_index *index, float limit, pairs_progress *progress, void *context,
                          search_hits *found);
