#include "gallery/search/scan.h"

#include <stdlib.h>
#include <string.h>

#include "base/maths.h"
#include "base/status.h"
#include "iris/match.h"

enum {
    TASK_PROBES = 32, /* take turns at a strip while it is in the cache */
    SPAN_WORDS = SPAN_EYES / 64,
};

/* What the threads of a scan share. */
typedef struct {
    const scan *scan;
    sieve_query *queries; /* NULL if every pair is compared in full */
    search_hits *found;
    bool out_of_memory;
} scan_state;

static void add_hit(scan_state *state, search_hit hit) {
    search_hits *found = state->found;
#pragma omp critical(limbus_search_hits)
    {
        const bool full = (found->count & (found->count - 1)) == 0; /* doubles at each power of two */
        search_hit *hits = full ? reallocarray(found->hits, 2 * found->count + 1, sizeof hit) : found->hits;
        state->out_of_memory |= !hits;
        if (hits) {
            found->hits = hits;
            hits[found->count++] = hit;
        }
    }
}

static bool is_above(int64_t id, const scan_probe *probe) {
    return id > probe->above || probe->above == INT64_MIN;
}

/* Returns how many it compared. */
static size_t compare_passed(scan_state *state, const scan_probe *probe, size_t first, const uint64_t *passed) {
    const scan *s = state->scan;
    size_t compared = 0;
    for (size_t word = 0; word < SPAN_WORDS; word++)
        for (uint64_t bits = passed[word]; bits; bits &= bits - 1) {
            const size_t slot = first + 64 * word + __builtin_ctzll(bits);
            if (slot >= s->shelf->count)
                return compared;
            const stored_eye *eye = shelf_eye(s->shelf, slot);
            const int64_t id = shelf_id(s->shelf, slot);
            if (!is_above(id, probe) || !eye->usable || eye->planes != probe->eye.planes)
                continue;
            const limbus_comparison c = compare_codes(s->tally, &probe->eye.code, &eye->code, eye->planes);
            compared++;
            if (!c.reason && c.distance <= s->limit)
                add_hit(state, (search_hit){probe->tag, id, c.distance, c.rotation_deg, c.overlap});
        }
    return compared;
}

static void sieve_span(const scan_state *state, size_t first, const int *probes, int count,
                       uint64_t passed[][SPAN_WORDS]) {
    const shelf *eyes = state->scan->shelf;
    const size_t strip_eyes = 8 * (size_t)eyes->row_bytes;
    for (size_t slot = first; slot < first + SPAN_EYES && slot < eyes->count; slot += strip_eyes) {
        const uint8_t *upcoming = slot + strip_eyes < eyes->count ? shelf_strip(eyes, slot + strip_eyes) : NULL;
        for (int i = 0; i < count; i++)
            state->scan->sieve(&state->queries[probes[i]], shelf_strip(eyes, slot), i == count - 1 ? upcoming : NULL,
                               &passed[i][(slot - first) / 64]);
    }
}

static size_t run_task(scan_state *state, int first_probe, size_t span) {
    const scan *s = state->scan;
    int probes[TASK_PROBES], count = 0;
    for (int i = first_probe; i < min_int(first_probe + TASK_PROBES, s->count); i++)
        if (is_above(shelf_span(s->shelf, span)->highest_id, &s->probes[i]))
            probes[count++] = i;
    uint64_t passed[TASK_PROBES][SPAN_WORDS];
    memset(passed, state->queries ? 0 : 0xff, count * sizeof *passed);
    if (state->queries)
        sieve_span(state, span * SPAN_EYES, probes, count, passed);
    size_t compared = 0;
    for (int i = 0; i < count; i++)
        compared += compare_passed(state, &s->probes[probes[i]], span * SPAN_EYES, passed[i]);
    return compared;
}

limbus_status run_scan(const scan *s, search_hits *found) {
    const size_t spans = shelf_spans(s->shelf), tasks = (s->count + TASK_PROBES - 1) / TASK_PROBES * spans;
    scan_state state = {.scan = s, .found = found};
    if (tasks == 0)
        return LIMBUS_OK;
    if (s->limit < LOOSEST_STAGED_LIMIT && !(state.queries = calloc(s->count, sizeof *state.queries)))
        return FAIL_PLAIN(LIMBUS_NO_MEMORY);
    size_t compared = 0;
#pragma omp parallel if (tasks > 1) reduction(+ : compared)
    {
#pragma omp for
        for (int i = 0; i < (state.queries ? s->count : 0); i++)
            make_query(&s->probes[i].eye.code, s->probes[i].eye.planes, s->limit, &state.queries[i]);
#pragma omp for schedule(dynamic, s->count <TASK_PROBES / 4 && spans> 64 ? 8 : 1) nowait
        for (size_t task = 0; task < tasks; task++)
            compared += run_task(&state, (int)(task / spans) * TASK_PROBES, task % spans);
    }
    found->compared += compared;
    free(state.queries);
    return state.out_of_memory ? FAIL_PLAIN(LIMBUS_NO_MEMORY) : LIMBUS_OK;
}
