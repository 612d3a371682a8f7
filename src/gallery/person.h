/* A person's record: the name and every template, encrypted as one row. docs/formats.md specifies it. */
#pragma once

#include "gallery/cipher.h"
#include "gallery/store.h"
#include "limbus/gallery.h"

enum { PERSON_SAMPLES = 2 * LIMBUS_MAX_SAMPLES };

/* A sample's id, in the table of crops and in the search index. */
static inline int64_t sample_id(int64_t person, int number) {
    return person * PERSON_SAMPLES + number;
}

static inline int64_t person_of_sample(int64_t id) {
    return id / PERSON_SAMPLES;
}

typedef struct {
    limbus_template code;
    secret_key crop_key; /* of its own, so that a change of the gallery's key need not touch the crops */
    int64_t enrolled;
    float quality;
    uint8_t eye, side, has_crop, reserved;
} person_sample;

/* Large: keep it off the stack. */
typedef struct {
    int64_t id;
    /* From here on, the fields lie as in the plain record, but that there the name follows the last sample. */
    int64_t enrolled;
    uint32_t count, reserved;
    person_sample samples[PERSON_SAMPLES];
    char name[LIMBUS_NAME_SIZE];
} person_record;

int person_eyes(const person_record *record);
limbus_person person_summary(const person_record *record);

limbus_status person_decrypt(const gallery_key *key, int64_t id, const void *sealed, size_t size,
                             person_record *record);

/* Both fail with LIMBUS_NO_SUCH_PERSON. The name is a clean one. */
limbus_status person_read(store *s, const gallery_key *key, int64_t id, person_record *record);
limbus_status person_find(store *s, const gallery_key *key, const char *name, person_record *record);
/* Adds or replaces the row. */
limbus_status person_write(store *s, const gallery_key *key, const person_record *record);

/* Rows as stored, for going through everyone. Start from one that is zero but for `after`, and release with
 * people_page_free. */
enum { PAGE_PEOPLE = 128 };

typedef struct {
    int64_t after; /* the last id read */
    int count;
    int64_t ids[PAGE_PEOPLE];
    size_t ends[PAGE_PEOPLE]; /* in `bytes` */
    uint8_t *bytes;
    size_t capacity;
} people_page;

/* Reads the next rows whose id % shares is share. There are none at the end. */
limbus_status people_page_next(store *s, int share, int shares, people_page *page);
limbus_status people_page_decrypt(const people_page *page, const gallery_key *key, int row, person_record *record);
void people_page_free(people_page *page);
