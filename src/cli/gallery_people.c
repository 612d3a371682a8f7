/* The actions of `limbus gallery` on people and their log. */
#include <stdlib.h>

#include "base/status.h"
#include "cli/common/gallery_json.h"
#include "cli/gallery.h"

enum { PAGE = 256 };

limbus_status visit_people(gallery_job *j, const char *containing, person_visitor *visit, void *context) {
    limbus_person people[PAGE];
    for (int count = PAGE, pages = 0; count == PAGE; pages++) {
        TRY(limbus_gallery_list(j->gallery, containing, pages ? people[PAGE - 1].id : 0, people, PAGE, &count));
        for (int i = 0; i < count; i++)
            TRY(visit(j, &people[i], context));
    }
    return LIMBUS_OK;
}

static void print_heading(const gallery_job *j) {
    if (!j->in.json)
        printf("%8s  %4s  %7s  %-20s  %s\n", "id", "eyes", "samples", "enrolled", "name");
}

static limbus_status print_person(gallery_job *j, const limbus_person *p, void *context) {
    (void)context;
    char time[TIME_TEXT_SIZE];
    if (j->in.json)
        print_json(person_json(p));
    else
        printf("%8lld  %4d  %7d  %-20s  %s\n", (long long)p->id, p->eyes, p->samples, time_text(p->enrolled, time),
               p->name);
    return LIMBUS_OK;
}

limbus_status list_people(gallery_job *j) {
    print_heading(j);
    return visit_people(j, j->word_count ? j->words[0] : NULL, print_person, NULL);
}

limbus_status show_person(gallery_job *j) {
    limbus_person person;
    limbus_stored_sample samples[2 * LIMBUS_MAX_SAMPLES] = {0};
    TRY(j->id ? limbus_gallery_person(j->gallery, j->id, &person)
              : limbus_gallery_find(j->gallery, j->words[0], &person));
    for (int i = 0; i < person.samples; i++)
        TRY(limbus_gallery_sample(j->gallery, person.id, i, &samples[i], NULL, NULL));
    json_t *list = json_array(), *object = person_json(&person);
    json_object_set_new(object, "stored", list);
    if (!j->in.json) {
        print_heading(j);
        print_person(j, &person, NULL);
        printf("\n%8s  %-7s  %7s  %-20s  %s\n", "eye", "side", "quality", "enrolled", "crop");
    }
    for (const limbus_stored_sample *s = samples; s < samples + person.samples; s++) {
        char time[TIME_TEXT_SIZE];
        json_array_append_new(list, json_pack("{s:i, s:s?, s:o, s:s, s:b}", "eye", s->eye, "side", side_name(s->side),
                                              "quality", json_rounded(s->quality), "enrolled",
                                              time_text(s->enrolled, time), "crop", s->has_crop));
        if (!j->in.json)
            printf("%8d  %-7s  %7.0f  %-20s  %s\n", s->eye, s->side ? side_name(s->side) : "unknown", s->quality, time,
                   s->has_crop ? "kept" : "none");
    }
    if (j->in.json)
        print_json(json_incref(object));
    json_decref(object);
    return LIMBUS_OK;
}

static limbus_status delete_id(gallery_job *j, int64_t id, const char *name) {
    TRY(limbus_gallery_delete(j->gallery, id));
    if (j->in.json)
        print_json(json_pack("{s:I, s:s*, s:b}", "id", (json_int_t)id, "name", name, "deleted", true));
    else
        printf("%s%sdeleted (id %lld)\n", name ? name : "", name ? ": " : "", (long long)id);
    return LIMBUS_OK;
}

limbus_status delete_people(gallery_job *j) {
    int failures = 0;
    for (int i = 0; i < j->word_count; i++) {
        limbus_person person;
        limbus_status status = limbus_gallery_find(j->gallery, j->words[i], &person);
        if (!status)
            status = delete_id(j, person.id, person.name);
        if (status && j->word_count == 1)
            return status;
        failures += status && report_error(NULL);
    }
    if (j->id)
        TRY(delete_id(j, j->id, NULL));
    return failures ? FAIL(LIMBUS_NO_SUCH_PERSON, "%d of %d were not deleted", failures, j->word_count) : LIMBUS_OK;
}

limbus_status print_log(gallery_job *j) {
    limbus_person person = {.id = j->id};
    if (j->word_count)
        TRY(limbus_gallery_find(j->gallery, j->words[0], &person));
    if (!j->in.json)
        puts("number,time,kind,person,station");
    limbus_event events[PAGE];
    for (int count = PAGE, pages = 0; count == PAGE && !ferror(stdout); pages++) {
        TRY(limbus_gallery_events(j->gallery, person.id, pages ? events[PAGE - 1].number : 0, events, PAGE, &count));
        for (const limbus_event *e = events; e < events + count; e++) {
            char time[TIME_TEXT_SIZE];
            if (j->in.json)
                print_json(event_json(e));
            else /* a precision of 0 leaves a zero blank */
                printf("%lld,%s,%s,%.0lld,%lld\n", (long long)e->number, time_text(e->time, time), e->kind,
                       (long long)e->person, (long long)e->station);
        }
    }
    return LIMBUS_OK;
}
