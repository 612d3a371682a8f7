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
    uint64_t *gpu_passed; /* by probe, and by span from the first */
    size_t first_span, spans;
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

static bool meets_strip(const shelf *eyes, size_t first, size_t count, const scan_probe *probe) {
    size_t end = first + count < eyes->count ? first + count : eyes->count;
    while (end > first && !is_above(shelf_id(eyes, end - 1), probe)) /* the last is mostly the highest */
        end--;
    return end > first;
}

static void sieve_span(const scan_state *state, size_t first, const int *probes, int count,
                       uint64_t passed[][SPAN_WORDS]) {
    const shelf *eyes = state->scan->shelf;
    const size_t strip_eyes = 8 * (size_t)eyes->row_bytes;
    for (size_t slot = first; slot < first + SPAN_EYES && slot < eyes->count; slot += strip_eyes) {
        const uint8_t *upcoming = slot + strip_eyes < eyes->count ? shelf_strip(eyes, slot + strip_eyes) : NULL;
        for (int i = 0; i < count; i++)
            if (meets_strip(eyes, slot, strip_eyes, &state->scan->probes[probes[i]]))
                state->scan->sieve(&state->queries[probes[i]], shelf_strip(eyes, slot),
                                   i == count - 1 ? upcoming : NULL, &passed[i][(slot - first) / 64]);
    }
}

static size_t run_task(scan_state *state, int first_probe, size_t span) {
    const scan *s = state->scan;
    int probes[TASK_PROBES], count = 0;
    for (int i = first_probe; i < min_int(first_probe + TASK_PROBES, s->count); i++)
        if (is_above(span_at(s->shelf, span)->highest_id, &s->probes[i]))
            probes[count++] = i;
    uint64_t passed[TASK_PROBES][SPAN_WORDS];
    memset(passed, state->queries ? 0 : 0xff, count * sizeof *passed);
    if (state->queries && !state->gpu_passed)
        sieve_span(state, span * SPAN_EYES, probes, count, passed);
    for (int i = 0; state->gpu_passed && i < count; i++)
        memcpy(passed[i], &state->gpu_passed[(probes[i] * state->spans + span - state->first_span) * SPAN_WORDS],
               sizeof *passed);
    size_t compared = 0;
    for (int i = 0; i < count; i++)
        compared += compare_passed(state, &s->probes[probes[i]], span * SPAN_EYES, passed[i]);
    return compared;
}

/* The first span that any probe must meet. */
static size_t first_span_of(const scan *s) {
    const scan_probe *lowest = s->probes;
    for (int i = 1; i < s->count; i++)
        lowest = s->probes[i].above < lowest->above ? &s->probes[i] : lowest;
    size_t span = 0;
    while (span < shelf_spans(s->shelf) && !is_above(span_at(s->shelf, span)->highest_id, lowest))
        span++;
    return span;
}

static limbus_status prepare_sieve(scan_state *state) {
    const scan *s = state->scan;
    if (!(state->queries = calloc(s->count, sizeof *state->queries)))
        return FAIL_PLAIN(LIMBUS_NO_MEMORY);
#pragma omp parallel for if (s->count > TASK_PROBES)
    for (int i = 0; i < s->count; i++)
        make_query(&s->probes[i].eye.code, s->probes[i].eye.planes, s->limit, &state->queries[i]);
    if (!s->gpu)
        return LIMBUS_OK;
    if (!(state->gpu_passed = reallocarray(NULL, s->count * state->spans, SPAN_WORDS * sizeof(uint64_t))))
        return FAIL_PLAIN(LIMBUS_NO_MEMORY);
    return gpu_shelf_sieve(s->gpu, s->shelf, state->first_span, state->queries, s->count, state->gpu_passed);
}

/* With few probes a task is short, and a thread that keeps to neighbouring spans has fetched the next already. */
static size_t tasks_in_a_row(const scan_state *state) {
    return state->scan->count < TASK_PROBES ? 1 + state->spans / 64 : 1;
}

static limbus_status run_tasks(scan_state *state) {
    const size_t tasks = (state->scan->count + TASK_PROBES - 1) / TASK_PROBES * state->spans;

    size_t compared = 0;
#pragma omp parallel for schedule(dynamic, tasks_in_a_row(state)) reduction(+ : compared) if (tasks > 1)
    for (size_t task = 0; task < tasks; task++)
        compared += run_task(state, (int)(task / state->spans) * TASK_PROBES, state->first_span + task % state->spans);
    state->found->compared += compared;
    return state->out_of_memory ? FAIL_PLAIN(LIMBUS_NO_MEMORY) : LIMBUS_OK;
}

limbus_status run_scan(const scan *s, search_hits *found) {
    if (s->count == 0)
        return LIMBUS_OK;
    scan_state state = {.scan = s, .first_span = first_span_of(s), .found = found};
    state.spans = shelf_spans(s->shelf) - state.first_span;
    if (state.spans == 0)
        return LIMBUS_OK;
    limbus_status status = s->limit < LOOSEST_STAGED_LIMIT ? prepare_sieve(&state) : LIMBUS_OK;
    if (!status)
        status = run_tasks(&state);
    free(state.gpu_passed);
    free(state.queries);
    return status;
}
