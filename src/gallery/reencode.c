/* Encoding everyone again from their crops, for a new encoder. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/maths.h"
#include "gallery/crop.h"
#include "gallery/state.h"
#include "iris/engine.h"
#include "iris/segment.h"

enum { MAX_NAMED = 5, GROUP = 32 /* people whose crops are encoded side by side */ };

typedef struct {
    person_record record;
    byte_buffer crops[PERSON_SAMPLES];
    limbus_status outcomes[PERSON_SAMPLES];
} member;

typedef struct {
    member group[GROUP];
    int count;
    int64_t dropped, stranded;
    char names[300]; /* of the first who would be left without a sample */
} reencoding;

static limbus_status encode_crop(limbus_workspace *workspace, byte_buffer packed, person_sample *sample) {
    if (!packed.size)
        return LIMBUS_NO_IRIS;
    limbus_image crop;
    limbus_circle iris;
    TRY(crop_unpack(packed, &crop, &iris));
    limbus_segmentation *found = &workspace->irises.irises[0];
    limbus_status status = segment_near(workspace, &crop, iris, found) ? LIMBUS_OK : LIMBUS_NO_IRIS;
    found->eye.side = (limbus_side)sample->side;
    if (!status)
        status = limbus_encode(workspace, &crop, found, &sample->code);
    limbus_image_free(&crop);
    return status ? status : limbus_template_check(&sample->code);
}

static void encode_group(const limbus_engine *engine, reencoding *r) {
#pragma omp parallel
    {
        limbus_workspace *workspace = NULL;
        const limbus_status opened = limbus_workspace_open(engine, &workspace);
#pragma omp for schedule(dynamic)
        for (int i = 0; i < r->count * PERSON_SAMPLES; i++) {
            member *m = &r->group[i / PERSON_SAMPLES];
            const int n = i % PERSON_SAMPLES;
            if (n < (int)m->record.count)
                m->outcomes[n] = opened ? opened : encode_crop(workspace, m->crops[n], &m->record.samples[n]);
        }
        limbus_workspace_close(workspace);
    }
}

static limbus_status store_member(limbus_gallery *g, reencoding *r, member *m) {
    person_record *person = &m->record;
    const limbus_person before = person_summary(person);
    person->count = 0;
    for (int i = 0; i < before.samples; i++) {
        if (m->outcomes[i] && m->outcomes[i] < LIMBUS_NO_IRIS)
            return FAIL_PLAIN(m->outcomes[i]);
        if (m->outcomes[i])
            continue;
        const int place = (int)person->count++;
        if (place < i) {
            person->samples[place] = person->samples[i];
            TRY(crop_write(&g->store, person, place, m->crops[i]));
        }
    }
    const limbus_person after = person_summary(person);
    if (!after.samples) {
        if (r->stranded++ < MAX_NAMED)
            snprintf(strchr(r->names, 0), sizeof r->names - strlen(r->names), " '%.50s'", person->name);
        return LIMBUS_OK;
    }
    r->dropped += before.samples - after.samples;
    g->header.samples += after.samples - before.samples;
    g->header.eyes += after.eyes - before.eyes;
    TRY(crops_delete(&g->store, person->id, after.samples));
    return person_write(&g->store, &g->key, person);
}

static void release_group(reencoding *r) {
    for (; r->count > 0; r->count--)
        for (int i = 0; i < PERSON_SAMPLES; i++)
            free(r->group[r->count - 1].crops[i].data);
}

static limbus_status finish_group(limbus_gallery *g, reencoding *r) {
    encode_group(g->engine, r);
    for (int i = 0; i < r->count; i++)
        TRY(store_member(g, r, &r->group[i]));
    release_group(r);
    return LIMBUS_OK;
}

static limbus_status add_to_group(limbus_gallery *g, void *context) {
    reencoding *r = context;
    member *m = &r->group[r->count++];
    *m = (member){.record = *g->record};
    for (int i = 0; i < (int)m->record.count; i++)
        TRY(crop_read(&g->store, &m->record, i, &m->crops[i]));
    return r->count == GROUP ? finish_group(g, r) : LIMBUS_OK;
}

static limbus_status reencode(limbus_gallery *g, void *context) {
    reencoding *r = context;
    TRY(each_person(g, add_to_group, r));
    TRY(finish_group(g, r));
    if (r->stranded)
        return FAIL(
            LIMBUS_BAD_ARGUMENT,
            "nothing was changed, because %lld people have no usable crop; enrol them again or delete them:%s%s",
            (long long)r->stranded, r->names, r->stranded > MAX_NAMED ? " ..." : "");
    g->header.encoder_id = (int64_t)g->engine->encoder_id;
    g->erased = true;
    TRY(note_change(g, 0));
    return audit_write(g, EVENT_REENCODE, 0);
}

limbus_status limbus_gallery_reencode(limbus_gallery *g, int64_t *dropped) {
    if (!g || !g->engine)
        return FAIL_PLAIN(LIMBUS_BAD_ARGUMENT);
    reencoding *r = calloc(1, sizeof *r);
    if (!r)
        return FAIL_PLAIN(LIMBUS_NO_MEMORY);
    const limbus_status status = transact(g, WRITING, reencode, r);
    if (dropped)
        *dropped = status ? 0 : r->dropped;
    release_group(r);
    free(r);
    return status;
}
