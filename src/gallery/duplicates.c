/* Probes come from the store, a page at a time, so that a share needs no templates from the other shares. */
#include "gallery/duplicates.h"

#include <stdlib.h>
#include <string.h>

#include "gallery/recognise.h"
#include "gallery/state.h"
#include "iris/rates.h"

enum { MOST_PROBES = 1024, STEP_PEOPLE = 1024 /* between reports of progress */ };

/* The samples of some people. Each array has an entry for each sample. */
typedef struct {
    float limit;
    size_t count;
    limbus_template codes[MOST_PROBES];
    int64_t above[MOST_PROBES];     /* the last id that its own person can have */
    probe_eyes owners[MOST_PROBES]; /* all of that person's samples */
} probe_batch;

typedef struct {
    float threshold;
    duplicate_list *found;
    people_page page;
    gallery_key key; /* that opens the page */
    person_record record;
    probe_batch of_one_eye, of_two_eyes; /* the second need a looser limit, which is slower */
} finder;

int64_t last_person(limbus_gallery *g) {
    pthread_mutex_lock(&g->state_lock);
    const int64_t last = g->committed.last_person;
    pthread_mutex_unlock(&g->state_lock);
    return last;
}

static limbus_status keep_pairs(limbus_gallery *g, finder *f, const probe_batch *b, search_hits hits) {
    duplicate_list *found = f->found;
    duplicate *pairs = reallocarray(found->pairs, found->count + hits.count + 1, sizeof *pairs);
    if (!pairs)
        return FAIL_PLAIN(LIMBUS_NO_MEMORY);
    found->pairs = pairs;
    TRY(mirror_hold(g));
    for (size_t i = 0; i < hits.count; i++) {
        const search_hit hit = hits.hits[i];
        float distance;
        if (distance_in_mirror(g, b->owners[hit.probe], hit.id, &distance) && distance <= f->threshold)
            pairs[found->count++] = (duplicate){person_of_sample(b->above[hit.probe]), hit.id, distance, 0};
    }
    mirror_release(g);
    return LIMBUS_OK;
}

static limbus_status search_probes(limbus_gallery *g, finder *f, probe_batch *b) {
    search_hits hits;
    TRY(index_search_above(g->mirror.index, b->codes, b->above, b->count, b->limit, &hits));
    b->count = 0;
    for (size_t i = 0; i < hits.count; i++) /* a person's first sample stands for all */
        hits.hits[i].probe = b->owners[hits.hits[i].probe].codes - b->codes;
    merge_hits(&hits);
    const limbus_status status = keep_pairs(g, f, b, hits);
    free(hits.hits);
    return status;
}

static limbus_status add_person(limbus_gallery *g, finder *f, const person_record *person) {
    probe_batch *b = person_eyes(person) == 2 ? &f->of_two_eyes : &f->of_one_eye;
    if (b->count + person->count > MOST_PROBES)
        TRY(search_probes(g, f, b));
    probe_eyes owner = {&b->codes[b->count], (int)person->count, 0};
    for (int i = 0; i < owner.count; i++)
        owner.second_eye |= (uint32_t)person->samples[i].eye << i;
    for (int i = 0; i < owner.count; i++, b->count++) {
        b->codes[b->count] = person->samples[i].code;
        b->above[b->count] = sample_id(person->id, PERSON_SAMPLES - 1);
        b->owners[b->count] = owner;
    }
    return LIMBUS_OK;
}

static limbus_status read_page(limbus_gallery *g, void *context) {
    finder *f = context;
    f->key = g->key;
    return people_page_next(&g->store, 0, 1, &f->page);
}

static limbus_status search_people(limbus_gallery *g, finder *f, int64_t until) {
    do {
        TRY(transact(g, READING, read_page, f));
        for (int row = 0; row < f->page.count && f->page.ids[row] <= until; row++) {
            TRY(people_page_decrypt(&f->page, &f->key, row, &f->record));
            TRY(add_person(g, f, &f->record));
        }
    } while (f->page.count && f->page.after < until);
    TRY(search_probes(g, f, &f->of_one_eye));
    return search_probes(g, f, &f->of_two_eyes);
}

limbus_status find_duplicates(limbus_gallery *g, int64_t after, int64_t until, float threshold, duplicate_list *found) {
    TRY(mirror_hold(g));
    mirror_release(g);
    finder *f = calloc(1, sizeof *f);
    if (!f)
        return FAIL_PLAIN(LIMBUS_NO_MEMORY);
    f->threshold = f->of_one_eye.limit = threshold;
    f->of_two_eyes.limit = limit_for_either_eye(threshold);
    f->found = found;
    f->page.after = after;
    const limbus_status status = search_people(g, f, until);
    people_page_free(&f->page);
    explicit_bzero(f, sizeof *f);
    free(f);
    return status;
}

static int by_ids(const void *first, const void *second) {
    const duplicate *a = first, *b = second;
    return a->lower != b->lower ? (a->lower > b->lower) - (a->lower < b->lower)
                                : (a->higher > b->higher) - (a->higher < b->higher);
}

limbus_status report_duplicates(limbus_gallery *g, duplicate_list found, float threshold,
                                limbus_duplicate_found *report, void *context) {
    if (found.count)
        qsort(found.pairs, found.count, sizeof *found.pairs, by_ids);
    for (size_t i = 0; i < found.count; i++) {
        limbus_person a, b;
        limbus_status status = limbus_gallery_person(g, found.pairs[i].lower, &a);
        if (!status)
            status = limbus_gallery_person(g, found.pairs[i].higher, &b);
        if (status == LIMBUS_NO_SUCH_PERSON)
            continue;
        TRY(status);
        const limbus_candidate first = candidate_at(a.id, a.name, found.pairs[i].distance, threshold);
        const limbus_candidate second = candidate_at(b.id, b.name, found.pairs[i].distance, threshold);
        report(context, &first, &second);
    }
    return LIMBUS_OK;
}

limbus_status limbus_gallery_dedupe(limbus_gallery *g, limbus_duplicate_found *report, void *context) {
    if (!g || !report)
        return FAIL_PLAIN(LIMBUS_BAD_ARGUMENT);
    TRY(limbus_gallery_load(g));
    const float threshold = limbus_gallery_describe(g).threshold;
    const int64_t last = last_person(g);
    duplicate_list found = {0};
    limbus_status status = LIMBUS_OK;
    for (int64_t done = 0, until; !status && done < last; done = until) {
        until = done + STEP_PEOPLE < last ? done + STEP_PEOPLE : last;
        status = find_duplicates(g, done, until, threshold, &found);
        report_progress(g, until, last);
    }
    if (!status)
        status = report_duplicates(g, found, threshold, report, context);
    free(found.pairs);
    return status;
}
