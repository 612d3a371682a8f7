#include "gallery/person.h"

#include <stdlib.h>
#include <string.h>

enum {
    PLAIN_START = offsetof(person_record, enrolled),
    HEAD_BYTES = offsetof(person_record, samples) - PLAIN_START,
    MAX_PLAIN_BYTES = sizeof(person_record) - PLAIN_START,
    NAME_STEP = 64, /* a name is padded with zeros to a multiple of this, to hide its length */
};

_Static_assert(sizeof(person_sample) == 2384 && HEAD_BYTES == 16, "a record has no padding");

int person_eyes(const person_record *record) {
    for (uint32_t i = 0; i < record->count; i++)
        if (record->samples[i].eye != record->samples[0].eye)
            return 2;
    return record->count > 0;
}

limbus_person person_summary(const person_record *record) {
    limbus_person person = {
        .id = record->id, .enrolled = record->enrolled, .eyes = person_eyes(record), .samples = (int)record->count};
    memcpy(person.name, record->name, sizeof person.name);
    return person;
}

static limbus_status damaged(int64_t id) {
    return FAIL(LIMBUS_BAD_GALLERY, "the record of person %lld is damaged: restore a backup, or delete that id",
                (long long)id);
}

limbus_status person_decrypt(const gallery_key *key, int64_t id, const void *sealed, size_t size,
                             person_record *record) {
    uint8_t *plain = (uint8_t *)record + PLAIN_START;
    record->id = id;
    if (size < HEAD_BYTES + CIPHER_OVERHEAD || size > MAX_PLAIN_BYTES + CIPHER_OVERHEAD ||
        !decrypt_record(&key->records, RECORD_PERSON, id, sealed, size, plain))
        return damaged(id);
    const size_t name_start = HEAD_BYTES + record->count * sizeof(person_sample), end = size - CIPHER_OVERHEAD;
    if (record->count < 1 || record->count > PERSON_SAMPLES || end <= name_start ||
        end - name_start > LIMBUS_NAME_SIZE || plain[end - 1])
        return damaged(id);
    memmove(record->name, plain + name_start, end - name_start);
    memset(record->name + (end - name_start), 0, LIMBUS_NAME_SIZE - (end - name_start));
    for (uint32_t i = 0; i < record->count; i++)
        if (record->samples[i].eye > 1 || record->samples[i].side > LIMBUS_LEFT)
            return damaged(id);
    return LIMBUS_OK;
}

typedef struct {
    const gallery_key *key;
    person_record *record;
} reading;

static limbus_status take_person(void *context, const sql_value *row) {
    const reading *r = context;
    return person_decrypt(r->key, row[0].integer, row[1].bytes, row[1].size, r->record);
}

limbus_status person_read(store *s, const gallery_key *key, int64_t id, person_record *record) {
    record->id = 0;
    TRY(store_query(s, take_person, &(reading){key, record}, "SELECT id, record FROM limbus_people WHERE id = $1",
                    VALUES(INTEGER(id))));
    return record->id ? LIMBUS_OK : FAIL(LIMBUS_NO_SUCH_PERSON, "no one has the id %lld", (long long)id);
}

limbus_status person_find(store *s, const gallery_key *key, const char *name, person_record *record) {
    uint8_t tag[NAME_TAG_BYTES];
    tag_name(key, name, tag);
    record->id = 0;
    TRY(store_query(s, take_person, &(reading){key, record}, "SELECT id, record FROM limbus_people WHERE name_tag = $1",
                    VALUES(BYTES(tag, sizeof tag))));
    if (!record->id)
        return FAIL(LIMBUS_NO_SUCH_PERSON, "no one is enrolled as '%s'", name);
    return strcmp(record->name, name) == 0 ? LIMBUS_OK : damaged(record->id); /* the tag was moved to another row */
}

limbus_status person_write(store *s, const gallery_key *key, const person_record *record) {
    const size_t name_start = HEAD_BYTES + record->count * sizeof(person_sample), name_size = strlen(record->name);
    const size_t size = name_start + (name_size / NAME_STEP + 1) * NAME_STEP;
    uint8_t tag[NAME_TAG_BYTES], *bytes = calloc(1, size + CIPHER_OVERHEAD);
    if (!bytes)
        return FAIL_PLAIN(LIMBUS_NO_MEMORY);
    memcpy(bytes, (const uint8_t *)record + PLAIN_START, name_start);
    memcpy(bytes + name_start, record->name, name_size);
    encrypt_record(&key->records, RECORD_PERSON, record->id, bytes, size, bytes);
    tag_name(key, record->name, tag);
    const limbus_status status =
        store_execute(s,
                      "INSERT INTO limbus_people VALUES ($1, $2, $3, $4, $5) ON CONFLICT (id) DO UPDATE SET name_tag ="
                      " excluded.name_tag, eyes = excluded.eyes, samples = excluded.samples, record = excluded.record",
                      VALUES(INTEGER(record->id), BYTES(tag, sizeof tag), INTEGER(person_eyes(record)),
                             INTEGER(record->count), BYTES(bytes, size + CIPHER_OVERHEAD)));
    free(bytes);
    return status;
}

static size_t start_of(const people_page *page, int row) {
    return row ? page->ends[row - 1] : 0;
}

static limbus_status add_row(void *context, const sql_value *row) {
    people_page *page = context;
    if (row[0].integer <= page->after || page->count == PAGE_PEOPLE)
        return FAIL(LIMBUS_BAD_GALLERY, "the gallery is damaged: its rows are out of order");
    const size_t start = start_of(page, page->count), end = start + row[1].size;
    if (end >= page->capacity) {
        uint8_t *grown = realloc(page->bytes, 2 * end + 1);
        if (!grown)
            return FAIL_PLAIN(LIMBUS_NO_MEMORY);
        page->bytes = grown;
        page->capacity = 2 * end + 1;
    }
    if (row[1].bytes)
        memcpy(page->bytes + start, row[1].bytes, row[1].size);
    page->after = page->ids[page->count] = row[0].integer;
    page->ends[page->count++] = end;
    return LIMBUS_OK;
}

limbus_status people_page_next(store *s, int share, int shares, people_page *page) {
    page->count = 0;
    /* Written as an inequality, the share is not taken to be rare, and PostgreSQL keeps to the index. */
    return store_query(s, add_row, page,
                       "SELECT id, record FROM limbus_people WHERE id > $1 AND (id + $2) % $3 < 1 ORDER BY id LIMIT $4",
                       VALUES(INTEGER(page->after), INTEGER(shares - share), INTEGER(shares), INTEGER(PAGE_PEOPLE)));
}

limbus_status people_page_decrypt(const people_page *page, const gallery_key *key, int row, person_record *record) {
    const size_t start = start_of(page, row);
    return person_decrypt(key, page->ids[row], page->bytes + start, page->ends[row] - start, record);
}

void people_page_free(people_page *page) {
    free(page->bytes);
}
