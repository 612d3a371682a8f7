/* Checking and copying a gallery. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "gallery/crop.h"
#include "gallery/state.h"
#include "iris/template.h"

typedef struct {
    people_page page;
    int64_t people, eyes, samples, crops, damaged;
    char ids[200]; /* of the first who are damaged */
} census;

static limbus_status check_sample(limbus_gallery *g, int number) {
    template_fields fields;
    TRY(template_open(&g->record->samples[number].code, &fields));
    if (fields.encoder_id != (uint64_t)g->header.encoder_id)
        return LIMBUS_BAD_GALLERY;
    byte_buffer packed;
    TRY(crop_read(&g->store, g->record, number, &packed));
    free(packed.data);
    return LIMBUS_OK;
}

static limbus_status check_person(limbus_gallery *g, census *c, int row) {
    TRY(people_page_decrypt(&c->page, &g->key, row, g->record));
    const limbus_person person = person_summary(g->record);
    c->eyes += person.eyes;
    c->samples += person.samples;
    for (int i = 0; i < person.samples; i++) {
        TRY(check_sample(g, i));
        c->crops += g->record->samples[i].has_crop;
    }
    return person_find(&g->store, &g->key, person.name, g->record);
}

static limbus_status check_everything(limbus_gallery *g, void *context) {
    census *c = context;
    TRY(store_check(&g->store));
    do {
        TRY(people_page_next(&g->store, 0, 1, &c->page));
        for (int i = 0; i < c->page.count; i++, c->people++) {
            const limbus_status status = check_person(g, c, i);
            if (status == LIMBUS_UNAVAILABLE || status == LIMBUS_NO_MEMORY || status == LIMBUS_FILE_ERROR)
                return status;
            if (status && c->damaged++ < 10)
                snprintf(strchr(c->ids, 0), sizeof c->ids - strlen(c->ids), " %lld", (long long)c->page.ids[i]);
        }
        if (c->page.count)
            report_progress(g, c->people, g->header.people);
    } while (c->page.count);
    if (c->damaged)
        return FAIL(LIMBUS_BAD_GALLERY, "%lld of %lld people are damaged; restore a backup, or delete these ids:%s%s",
                    (long long)c->damaged, (long long)c->people, c->ids, c->damaged > 10 ? " ..." : "");
    int64_t crops;
    TRY(store_integer(&g->store, &crops, "SELECT count(*) FROM limbus_crops", NO_PARAMETERS));
    if (c->people != g->header.people || c->eyes != g->header.eyes || c->samples != g->header.samples ||
        c->crops != crops)
        return FAIL(LIMBUS_BAD_GALLERY,
                    "the gallery is damaged: it should hold %lld people, %lld samples and %lld crops, and holds %lld, "
                    "%lld and %lld",
                    (long long)g->header.people, (long long)g->header.samples, (long long)c->crops,
                    (long long)c->people, (long long)c->samples, (long long)crops);
    return LIMBUS_OK;
}

limbus_status limbus_gallery_check(limbus_gallery *g) {
    census c = {0};
    const limbus_status status = transact(g, READING, check_everything, &c);
    people_page_free(&c.page);
    TRY(status);
    limbus_station station = {0};
    for (int count = 1; count;)
        TRY(limbus_gallery_stations(g, station.id, &station, 1, &count));
    return LIMBUS_OK;
}

static void report_copied(void *gallery, int64_t person) {
    const limbus_gallery *g = gallery;
    report_progress(g, person, g->header.last_person);
}

static limbus_status copy_into(limbus_gallery *g, void *context) {
    store *to = context;
    TRY(store_begin(to, true, PATIENCE));
    bool taken;
    limbus_status status = store_holds_gallery(to, &taken);
    if (!status && taken)
        status = FAIL(LIMBUS_NAME_TAKEN, "the destination holds a gallery already");
    return store_end(to, status ? status : store_copy(&g->store, to, report_copied, g));
}

limbus_status limbus_gallery_copy(limbus_gallery *g, const char *location) {
    if (!g || !location)
        return FAIL_PLAIN(LIMBUS_BAD_ARGUMENT);
    if (!g->store.location)
        return FAIL(LIMBUS_BAD_ARGUMENT, "a gallery in memory has no key file, so no copy of it could be opened");
    const bool is_file = !is_database_address(location);
    if (is_file) { /* claimed first, so that a failure removes only what this call made */
        const int file = open(location, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
        if (file < 0)
            return FAIL(LIMBUS_FILE_ERROR, "cannot make %s: %m", location);
        close(file);
    }
    audit_flush(g, false);
    store to;
    limbus_status status = store_open(location, true, &to);
    if (!status)
        status = transact(g, READING, copy_into, &to);
    store_close(&to);
    if (status && is_file)
        store_remove_file(location);
    return status;
}
