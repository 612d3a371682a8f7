/* Finding, listing and deleting people. */
#include <stdlib.h>
#include <string.h>

#include "gallery/crop.h"
#include "gallery/names.h"
#include "gallery/state.h"

/* By its name, if it has one; else by its id. */
static limbus_status look_up(limbus_gallery *g, void *context) {
    limbus_person *person = context;
    TRY(person->name[0] ? person_find(&g->store, &g->key, person->name, g->record)
                        : person_read(&g->store, &g->key, person->id, g->record));
    *person = person_summary(g->record);
    return LIMBUS_OK;
}

limbus_status limbus_gallery_find(limbus_gallery *g, const char *name, limbus_person *person) {
    if (!person)
        return FAIL_PLAIN(LIMBUS_BAD_ARGUMENT);
    limbus_person sought = {0};
    TRY(name_clean(name, sought.name));
    const limbus_status status = transact(g, READING, look_up, &sought);
    *person = sought;
    return status;
}

limbus_status limbus_gallery_person(limbus_gallery *g, int64_t id, limbus_person *person) {
    if (!person)
        return FAIL_PLAIN(LIMBUS_BAD_ARGUMENT);
    *person = (limbus_person){.id = id};
    return transact(g, READING, look_up, person);
}

typedef struct {
    int64_t id;
    int number;
    limbus_stored_sample *sample;
    limbus_template *code;
    byte_buffer *packed;
} sample_request;

static limbus_status read_sample(limbus_gallery *g, void *context) {
    const sample_request *r = context;
    TRY(person_read(&g->store, &g->key, r->id, g->record));
    if (r->number < 0 || r->number >= (int)g->record->count)
        return FAIL(LIMBUS_BAD_ARGUMENT, "the person has no sample %d", r->number);
    const person_sample *s = &g->record->samples[r->number];
    *r->sample = (limbus_stored_sample){s->eye, (limbus_side)s->side, s->quality, s->has_crop, s->enrolled};
    if (r->code)
        *r->code = s->code;
    return r->packed ? crop_read(&g->store, g->record, r->number, r->packed) : LIMBUS_OK;
}

limbus_status limbus_gallery_sample(limbus_gallery *g, int64_t id, int number, limbus_stored_sample *sample,
                                    limbus_template *code, limbus_image *crop) {
    if (crop)
        *crop = (limbus_image){0};
    if (!sample)
        return FAIL_PLAIN(LIMBUS_BAD_ARGUMENT);
    byte_buffer packed = {0};
    limbus_status status =
        transact(g, READING, read_sample, &(sample_request){id, number, sample, code, crop ? &packed : NULL});
    limbus_circle iris;
    if (!status && crop && packed.size)
        status = crop_unpack(packed, crop, &iris);
    free(packed.data);
    return status;
}

typedef struct {
    const char *containing;
    people_page page;
    limbus_person *people;
    int capacity, *count;
} listing;

/* Where the names are in memory, those that do not fit need not be read and decrypted. */
static int64_t skip_other_names(const limbus_gallery *g, const char *containing, int64_t after) {
    const mirror *m = &g->mirror;
    for (; containing && m->loaded && !m->fault && m->shares == 1 && (size_t)after < m->capacity; after++) {
        const roster_entry *entry = mirror_person(m, after + 1);
        if (entry && name_contains(entry->name, containing))
            break;
    }
    return after;
}

static limbus_status list(limbus_gallery *g, void *context) {
    listing *l = context;
    do {
        l->page.after = skip_other_names(g, l->containing, l->page.after);
        TRY(people_page_next(&g->store, 0, 1, &l->page));
        for (int i = 0; i < l->page.count && *l->count < l->capacity; i++) {
            TRY(people_page_decrypt(&l->page, &g->key, i, g->record));
            if (!l->containing || name_contains(g->record->name, l->containing))
                l->people[(*l->count)++] = person_summary(g->record);
        }
    } while (l->page.count && *l->count < l->capacity);
    return LIMBUS_OK;
}

limbus_status limbus_gallery_list(limbus_gallery *g, const char *containing, int64_t after, limbus_person *people,
                                  int capacity, int *count) {
    if (!people || !count || after < 0)
        return FAIL_PLAIN(LIMBUS_BAD_ARGUMENT);
    *count = 0;
    listing l = {containing, {.after = after}, people, capacity, count};
    const limbus_status status = transact(g, READING, list, &l);
    people_page_free(&l.page);
    return status;
}

static limbus_status subtract_person(void *context, const sql_value *row) {
    store_header *header = context;
    header->people--;
    header->eyes -= row[0].integer;
    header->samples -= row[1].integer;
    return LIMBUS_OK;
}

/* It decrypts nothing, so that a damaged record can be deleted too. */
static limbus_status erase(limbus_gallery *g, void *context) {
    const int64_t id = *(const int64_t *)context, people = g->header.people;
    TRY(store_query(&g->store, subtract_person, &g->header, "SELECT eyes, samples FROM limbus_people WHERE id = $1",
                    VALUES(INTEGER(id))));
    if (g->header.people == people)
        return FAIL(LIMBUS_NO_SUCH_PERSON, "no one has the id %lld", (long long)id);
    TRY(store_execute(&g->store, "DELETE FROM limbus_people WHERE id = $1", VALUES(INTEGER(id))));
    TRY(crops_delete(&g->store, id, 0));
    TRY(note_change(g, id));
    g->erased = true;
    return audit_write(g, EVENT_DELETE, id);
}

limbus_status limbus_gallery_delete(limbus_gallery *g, int64_t id) {
    audit_flush(g, false); /* keeps the log in order */
    return transact(g, WRITING, erase, &id);
}
