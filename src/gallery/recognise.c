/* Identifying and verifying. The index proposes people; each is then scored on all their samples. */
#include "gallery/recognise.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/maths.h"
#include "gallery/names.h"
#include "gallery/state.h"
#include "iris/engine.h"
#include "iris/rates.h"

/* A probe's comparisons with one person, by the probe's eye and the person's. */
typedef struct {
    float nearest[2][2];
    int tries[2][2];
    limbus_status reason; /* why a comparison was undecided */
} tally_of_person;

float search_threshold(const limbus_gallery *g, int64_t people) {
    const float threshold = threshold_for_search((double)people, g->settings.false_positive_rate);
    return g->engine ? min_float(threshold, g->engine->threshold) : threshold;
}

static probe_eyes eyes_of(const limbus_sample *sample) {
    return (probe_eyes){sample->eyes, sample->count, sample->count == 2 ? 2 : 0};
}

static void compare_with(const limbus_engine *engine, probe_eyes probe, const limbus_template *stored, int eye,
                         tally_of_person *t) {
    for (int i = 0; i < probe.count; i++) {
        const uint32_t p = probe.second_eye >> i & 1;
        limbus_comparison c;
        limbus_compare(engine, &probe.codes[i], stored, &c);
        if (c.reason)
            t->reason = c.reason;
        else if (t->tries[p][eye]++ == 0 || c.distance < t->nearest[p][eye])
            t->nearest[p][eye] = c.distance;
    }
}

/* Two images of one eye are no independent evidence. */
static bool shows_two_eyes(const limbus_engine *engine, probe_eyes probe) {
    const int first = __builtin_ffs((int)~probe.second_eye) - 1, second = __builtin_ffs((int)probe.second_eye) - 1;
    limbus_comparison c;
    return first >= 0 && first < probe.count && second >= 0 &&
           !limbus_compare(engine, &probe.codes[first], &probe.codes[second], &c) &&
           c.distance > distance_for_rate(1e-3);
}

/* The result has the false-match rate of one comparison at that distance. Sides play no part: both ways of pairing the
 * eyes are tried. Returns false if no comparison was decided. */
static bool fuse(const limbus_engine *engine, probe_eyes probe, const tally_of_person *t, float *distance) {
    float each[2][2] = {{0}}, best = 1;
    int chances = 0;
    for (int p = 0; p < 2; p++)
        for (int eye = 0; eye < 2; eye++)
            if (t->tries[p][eye]) {
                best = min_float(best, each[p][eye] = best_of_tries(t->nearest[p][eye], t->tries[p][eye]));
                chances++;
            }
    const bool independent = chances > 1 && shows_two_eyes(engine, probe);
    for (int eye = 0; independent && eye < 2; eye++)
        if (t->tries[0][eye] && t->tries[1][!eye]) {
            best = min_float(best, of_both_eyes(each[0][eye], each[1][!eye]));
            chances++;
        }
    *distance = chances ? clamp(best_of_tries(best, chances), 0, 0.5f) : 0.5f;
    return chances;
}

limbus_candidate candidate_at(int64_t id, const char *name, float distance, float threshold) {
    limbus_candidate c = {.id = id, .distance = distance, .match = distance <= threshold};
    snprintf(c.name, sizeof c.name, "%s", name);
    c.false_match_rate = false_match_rate(distance);
    c.extrapolated = rate_is_extrapolated(c.false_match_rate);
    return c;
}

bool distance_in_mirror(limbus_gallery *g, probe_eyes probe, int64_t id, float *distance) {
    const roster_entry *person = mirror_person(&g->mirror, id);
    tally_of_person t = {0};
    limbus_template stored;
    for (int i = 0; person && i < person->samples; i++)
        if (index_get(g->mirror.index, sample_id(id, i), &stored))
            compare_with(g->engine, probe, &stored, (int)(person->second_eye >> i & 1), &t);
    return person && fuse(g->engine, probe, &t, distance);
}

bool score_in_mirror(limbus_gallery *g, const limbus_sample *probe, int64_t id, float threshold,
                     limbus_candidate *candidate) {
    float distance;
    if (!distance_in_mirror(g, eyes_of(probe), id, &distance))
        return false;
    *candidate = candidate_at(id, mirror_person(&g->mirror, id)->name, distance, threshold);
    return true;
}

void add_candidate(limbus_identification *result, const limbus_candidate *c) {
    int place = result->count;
    for (const limbus_candidate *before; place > 0; place--) {
        before = &result->candidates[place - 1];
        if (before->distance < c->distance || (before->distance == c->distance && before->id < c->id))
            break;
    }
    if (place == LIMBUS_MAX_CANDIDATES)
        return;
    result->count = min_int(result->count + 1, LIMBUS_MAX_CANDIDATES);
    memmove(&result->candidates[place + 1], &result->candidates[place],
            (size_t)(result->count - 1 - place) * sizeof *c);
    result->candidates[place] = *c;
    result->decision = result->candidates[0].match ? LIMBUS_MATCH : LIMBUS_NO_MATCH;
}

/* A probe with no eye that can decide is undecided; any other starts as no match. Fails if a template is damaged. */
static limbus_status start_result(const limbus_sample *probe, limbus_identification *result) {
    if (probe->count < 1 || probe->count > 2)
        return FAIL(LIMBUS_BAD_ARGUMENT, "a sample must hold one template or two");
    for (int i = probe->count - 1; i >= 0; i--) {
        const limbus_status flaw = limbus_template_check(&probe->eyes[i]);
        if (flaw && flaw < LIMBUS_NO_IRIS)
            return flaw;
        result->decision = flaw ? result->decision : LIMBUS_NO_MATCH;
        result->reason = result->decision ? LIMBUS_OK : flaw;
    }
    return LIMBUS_OK;
}

typedef struct {
    const limbus_sample *probes;
    limbus_identification *results;
    int count;
    limbus_template *eyes; /* room for all */
    int *owners;           /* the probe of each */
} batch;

static int by_probe_and_id(const void *first, const void *second) {
    const search_hit *a = first, *b = second;
    return a->probe != b->probe ? (a->probe > b->probe) - (a->probe < b->probe) : (a->id > b->id) - (a->id < b->id);
}

void merge_hits(search_hits *found) {
    for (size_t i = 0; i < found->count; i++)
        found->hits[i].id = person_of_sample(found->hits[i].id);
    if (found->count)
        qsort(found->hits, found->count, sizeof *found->hits, by_probe_and_id);
    size_t kept = 0;
    for (size_t i = 0; i < found->count; i++)
        if (!kept || by_probe_and_id(&found->hits[kept - 1], &found->hits[i]))
            found->hits[kept++] = found->hits[i];
        else if (found->hits[i].distance < found->hits[kept - 1].distance)
            found->hits[kept - 1] = found->hits[i];
    found->count = kept;
}

/* Searches for the probes that have `eye_count` eyes: those with two need a looser limit, which is slower. The mirror
 * is not held during the search, so that a long one does not delay a deletion. */
static limbus_status search_probes(limbus_gallery *g, const batch *b, int eye_count, float threshold) {
    size_t count = 0;
    for (int p = 0; p < b->count; p++)
        for (int i = 0; b->probes[p].count == eye_count && i < eye_count; i++) {
            b->owners[count] = p;
            b->eyes[count++] = b->probes[p].eyes[i];
        }
    if (!count)
        return LIMBUS_OK;
    search_hits found;
    TRY(index_search(g->mirror.index, b->eyes, count, eye_count == 2 ? limit_for_either_eye(threshold) : threshold,
                     &found));
    for (size_t i = 0; i < found.count; i++)
        found.hits[i].probe = b->owners[found.hits[i].probe];
    merge_hits(&found);
    const limbus_status status = mirror_hold(g);
    for (size_t i = 0; !status && i < found.count; i++) {
        const search_hit hit = found.hits[i];
        limbus_candidate c;
        if (score_in_mirror(g, &b->probes[hit.probe], hit.id, threshold, &c) && c.match)
            add_candidate(&b->results[hit.probe], &c);
    }
    if (!status)
        mirror_release(g);
    free(found.hits);
    return status;
}

static limbus_status search_batch(limbus_gallery *g, const batch *b) {
    TRY(mirror_hold(g));
    mirror_release(g);
    const limbus_gallery_info info = limbus_gallery_describe(g);
    for (int p = 0; p < b->count; p++) {
        b->results[p].threshold = info.threshold;
        b->results[p].stale = info.stale;
        TRY(start_result(&b->probes[p], &b->results[p]));
    }
    TRY(search_probes(g, b, 1, info.threshold));
    return search_probes(g, b, 2, info.threshold);
}

static void leave_undecided(limbus_identification *results, int count, limbus_status reason) {
    for (int p = 0; p < count; p++)
        results[p] = (limbus_identification){.reason = reason};
}

limbus_status limbus_gallery_search(limbus_gallery *g, const limbus_sample *probes, int count,
                                    limbus_identification *results) {
    if (!g || count < 0 || (count && (!probes || !results)))
        return FAIL_PLAIN(LIMBUS_BAD_ARGUMENT);
    leave_undecided(results, count, LIMBUS_OK);
    const size_t most = 2 * (size_t)count + 1;
    const batch b = {probes, results, count, malloc(most * sizeof *b.eyes), malloc(most * sizeof *b.owners)};
    const limbus_status status = b.eyes && b.owners ? search_batch(g, &b) : FAIL_PLAIN(LIMBUS_NO_MEMORY);
    free(b.eyes);
    free(b.owners);
    if (status)
        leave_undecided(results, count, status);
    return status;
}

limbus_status log_matches(limbus_gallery *g, limbus_identification *results, int count) {
    limbus_status status = LIMBUS_OK;
    for (int p = 0; p < count && !status; p++)
        if (results[p].count && (status = limbus_gallery_log_match(g, results[p].candidates[0].id)))
            leave_undecided(results, count, status);
    return status;
}

limbus_status limbus_gallery_identify(limbus_gallery *g, const limbus_sample *probes, int count,
                                      limbus_identification *results) {
    TRY(limbus_gallery_search(g, probes, count, results));
    return log_matches(g, results, count);
}

typedef struct {
    char name[LIMBUS_NAME_SIZE];
    const limbus_sample *probe;
    limbus_identification *result;
} claim;

static limbus_status test_claim(limbus_gallery *g, void *context) {
    const claim *c = context;
    TRY(check_encoder(g, &g->header));
    TRY(person_find(&g->store, &g->key, c->name, g->record));
    TRY(start_result(c->probe, c->result));
    tally_of_person t = {0};
    for (uint32_t i = 0; i < g->record->count; i++)
        compare_with(g->engine, eyes_of(c->probe), &g->record->samples[i].code, g->record->samples[i].eye, &t);
    if (t.reason && t.reason < LIMBUS_NO_IRIS)
        return FAIL_PLAIN(t.reason);
    c->result->threshold = g->engine->threshold;
    float distance;
    if (!fuse(g->engine, eyes_of(c->probe), &t, &distance)) {
        c->result->decision = LIMBUS_UNDECIDED;
        c->result->reason = t.reason;
        return LIMBUS_OK;
    }
    const limbus_candidate candidate = candidate_at(g->record->id, c->name, distance, c->result->threshold);
    add_candidate(c->result, &candidate);
    return audit_later(g, candidate.match ? EVENT_VERIFY : EVENT_REJECT, candidate.id);
}

limbus_status limbus_gallery_verify(limbus_gallery *g, const char *name, const limbus_sample *probe,
                                    limbus_identification *result) {
    if (!probe || !result)
        return FAIL_PLAIN(LIMBUS_BAD_ARGUMENT);
    claim c = {.probe = probe, .result = result};
    limbus_status status = name_clean(name, c.name);
    leave_undecided(result, 1, LIMBUS_OK);
    if (!status)
        status = transact(g, READING, test_claim, &c);
    if (status)
        leave_undecided(result, 1, status);
    return status;
}
