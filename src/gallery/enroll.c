/* Storing an enrolment under a name. */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "gallery/crop.h"
#include "gallery/enrolment.h"
#include "gallery/names.h"
#include "gallery/recognise.h"
#include "gallery/state.h"
#include "iris/engine.h"
#include "iris/template.h"

typedef struct {
    char name[LIMBUS_NAME_SIZE];
    limbus_enrolment *offer;
    unsigned flags;
    limbus_enrolled *result;

    limbus_sample *probes; /* the fit eyes of each image that has some */
    int *probe_images, probe_count;
    int64_t searched_revision;
} request;

/* Fails with the first advice if no eye is fit. */
static limbus_status gather_probes(const limbus_gallery *g, request *r) {
    for (offered_eye *eye = r->offer->eyes; eye < r->offer->eyes + r->offer->count; eye++) {
        if (eye->shown.status)
            continue;
        template_fields fields;
        TRY(template_open(&eye->code, &fields));
        if (fields.encoder_id != g->engine->encoder_id)
            return FAIL(LIMBUS_OTHER_ENCODER, "the template is from another encoder than the gallery's");
        if (!r->probe_count || r->probe_images[r->probe_count - 1] != eye->shown.image)
            r->probe_images[r->probe_count++] = eye->shown.image;
        limbus_sample *probe = &r->probes[r->probe_count - 1];
        probe->eyes[probe->count++] = eye->code;
    }
    return r->probe_count ? LIMBUS_OK : FAIL_PLAIN(r->offer->eyes[0].advice);
}

static limbus_status refuse_if_other(request *r, int probe, const limbus_candidate *c) {
    if (!c->match || strcmp(c->name, r->name) == 0)
        return LIMBUS_OK;
    for (offered_eye *eye = r->offer->eyes; eye < r->offer->eyes + r->offer->count; eye++)
        if (eye->shown.image == r->probe_images[probe] && !eye->shown.status)
            eye->shown.status = LIMBUS_DUPLICATE;
    r->result->person.id = c->id;
    memcpy(r->result->person.name, c->name, sizeof c->name);
    return FAIL(LIMBUS_DUPLICATE, "this eye is already enrolled as '%s' (distance %.3f)", c->name, c->distance);
}

static limbus_status note_revision(limbus_gallery *g, void *context) {
    request *r = context;
    r->searched_revision = g->header.revision;
    if (r->flags & LIMBUS_NEW_PERSON && person_find(&g->store, &g->key, r->name, g->record) == LIMBUS_OK)
        return FAIL(LIMBUS_NAME_TAKEN, "someone is enrolled as '%s' already", r->name);
    return LIMBUS_OK;
}

/* The long search is made before the writers' lock is taken, so that stations enrol side by side. */
static limbus_status search_everyone(limbus_gallery *g, request *r) {
    if (g->settings.shares > 1)
        return FAIL(LIMBUS_BAD_ARGUMENT, "a share of a gallery cannot tell whether an eye is enrolled");
    TRY(transact(g, READING, note_revision, r));
    limbus_identification *found = calloc((size_t)r->probe_count, sizeof *found);
    limbus_status status =
        found ? limbus_gallery_search(g, r->probes, r->probe_count, found) : FAIL_PLAIN(LIMBUS_NO_MEMORY);
    for (int p = 0; p < r->probe_count && !status; p++)
        for (int i = 0; i < found[p].count && !status; i++)
            status = refuse_if_other(r, p, &found[p].candidates[i]);
    free(found);
    return status;
}

/* Under the lock, only those who were enrolled since that search are left to compare. */
static limbus_status compare_latecomer(limbus_gallery *g, int64_t person, void *context) {
    request *r = context;
    if (!person)
        return FAIL(LIMBUS_UNAVAILABLE, "the whole gallery changed during the enrolment: try again");
    const float threshold = search_threshold(g, g->header.people);
    for (int p = 0; p < r->probe_count; p++) {
        limbus_candidate c;
        if (score_in_mirror(g, &r->probes[p], person, threshold, &c))
            TRY(refuse_if_other(r, p, &c));
    }
    return LIMBUS_OK;
}

/* Where in the record the eye goes: a free place, or a worse sample's. -1 if it adds nothing. */
static int place_for(const person_record *person, const offered_eye *eye) {
    int kept = 0, worst = -1;
    for (int i = 0; i < (int)person->count; i++) {
        const person_sample *s = &person->samples[i];
        if (memcmp(s->code.bytes + offsetof(template_fields, code), eye->code.bytes + offsetof(template_fields, code),
                   sizeof(iris_code)) == 0)
            return -1;
        if (s->eye == eye->shown.eye) {
            kept++;
            worst = worst < 0 || s->quality < person->samples[worst].quality ? i : worst;
        }
    }
    if (kept < LIMBUS_MAX_SAMPLES && person->count < PERSON_SAMPLES)
        return (int)person->count;
    return worst >= 0 && person->samples[worst].quality < eye->shown.quality.score ? worst : -1;
}

static limbus_status add_samples(limbus_gallery *g, request *r, person_record *person) {
    offered_eye *placed[PERSON_SAMPLES] = {0};
    for (offered_eye *eye = r->offer->eyes; eye < r->offer->eyes + r->offer->count; eye++) {
        const int place = eye->shown.status ? -1 : place_for(person, eye);
        if (place < 0)
            continue;
        placed[place] = eye;
        person->count += place == (int)person->count;
        person->samples[place] = (person_sample){.code = eye->code,
                                                 .enrolled = time(NULL),
                                                 .quality = eye->shown.quality.score,
                                                 .eye = (uint8_t)eye->shown.eye,
                                                 .side = (uint8_t)eye->shown.side};
    }
    for (int i = 0; i < PERSON_SAMPLES; i++)
        if (placed[i]) {
            TRY(crop_write(&g->store, person, i, g->settings.keep_crops ? placed[i]->packed_crop : (byte_buffer){0}));
            placed[i]->shown.stored = true;
            r->result->stored++;
        }
    return LIMBUS_OK;
}

static limbus_status store_enrolment(limbus_gallery *g, void *context) {
    request *r = context;
    TRY(check_encoder(g, &g->header));
    if (!(r->flags & LIMBUS_ALLOW_DUPLICATE)) {
        TRY(mirror_check(&g->mirror));
        TRY(each_change(g, r->searched_revision, compare_latecomer, r));
    }
    person_record *person = g->record;
    const limbus_status found = person_find(&g->store, &g->key, r->name, person);
    if (found == LIMBUS_NO_SUCH_PERSON) {
        person->id = ++g->header.last_person;
        person->enrolled = time(NULL);
        person->count = person->reserved = 0;
        memcpy(person->name, r->name, sizeof r->name);
    } else if (found || r->flags & LIMBUS_NEW_PERSON) {
        return found ? found : FAIL(LIMBUS_NAME_TAKEN, "someone is enrolled as '%s' already", r->name);
    }
    const limbus_person before = person_summary(person);
    TRY(assign_eyes(g->engine, person, r->offer));
    TRY(add_samples(g, r, person));
    const limbus_person after = r->result->stored ? person_summary(person) : before;
    *r->result = (limbus_enrolled){after, before.samples == 0, max_int(after.eyes - before.eyes, 0), r->result->stored};
    if (!r->result->stored)
        return LIMBUS_OK;
    g->header.encoder_id = (int64_t)g->engine->encoder_id;
    g->header.people += r->result->is_new;
    g->header.eyes += after.eyes - before.eyes;
    g->header.samples += after.samples - before.samples;
    TRY(person_write(&g->store, &g->key, person));
    TRY(note_change(g, person->id));
    return audit_write(g, EVENT_ENROLL, person->id);
}

static limbus_status enroll(limbus_gallery *g, request *r) {
    if (!r->probes || !r->probe_images)
        return FAIL_PLAIN(LIMBUS_NO_MEMORY);
    accept_proven_eyes(g->engine, r->offer);
    for (int i = 0; r->flags & LIMBUS_ALLOW_POOR && i < r->offer->count; i++)
        if (limbus_template_check(&r->offer->eyes[i].code) == LIMBUS_OK)
            r->offer->eyes[i].shown.status = LIMBUS_OK;
    TRY(gather_probes(g, r));
    if (!(r->flags & LIMBUS_ALLOW_DUPLICATE))
        TRY(search_everyone(g, r));
    audit_flush(g, false); /* keeps the log in order */
    return transact(g, WRITING, store_enrolment, r);
}

static void clear_outcome(limbus_enrolment *offer, bool keep_refusals) {
    for (offered_eye *eye = offer->eyes; eye < offer->eyes + offer->count; eye++) {
        eye->shown.status = keep_refusals ? eye->shown.status : eye->advice;
        eye->shown.stored = false;
        eye->shown.eye = -1;
    }
}

limbus_status limbus_gallery_enroll(limbus_gallery *g, const char *name, limbus_enrolment *offer, unsigned flags,
                                    limbus_enrolled *result) {
    if (!g || !g->engine || !offer || !result)
        return FAIL_PLAIN(LIMBUS_BAD_ARGUMENT);
    request r = {.offer = offer, .flags = flags, .result = result};
    const limbus_status named = name_clean(name, r.name); /* `name` may lie in `result` */
    *result = (limbus_enrolled){0};
    TRY(named);
    if (!offer->count)
        return FAIL(LIMBUS_BAD_ARGUMENT, "the enrolment holds no image");
    clear_outcome(offer, false);
    r.probes = calloc((size_t)offer->images, sizeof *r.probes);
    r.probe_images = calloc((size_t)offer->images, sizeof *r.probe_images);
    const limbus_status status = enroll(g, &r);
    free(r.probes);
    free(r.probe_images);
    if (status) {
        clear_outcome(offer, true);
        *result = (limbus_enrolled){.person = status == LIMBUS_DUPLICATE ? result->person : (limbus_person){0}};
    }
    if (status == LIMBUS_DUPLICATE)
        audit_later(g, EVENT_DUPLICATE, result->person.id);
    return status;
}
