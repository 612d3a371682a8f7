/* The paths that read or change the gallery. */
#include <string.h>

#include "cli/common/eye_files.h"
#include "cli/common/gallery_json.h"
#include "server/routes.h"

enum { USUAL_PAGE = 50, LARGEST_PAGE = 500 };

static limbus_status query_name(const request *r, const char **name) {
    *name = query_text(r, "name");
    return *name ? LIMBUS_OK : FAIL(LIMBUS_BAD_ARGUMENT, "give the person's name, as ?name=");
}

static limbus_status query_person(server *s, const request *r, limbus_person *person) {
    int64_t id = 0;
    const char *name;
    TRY(query_integer(r, "id", 1, INT64_MAX, &id));
    if (id && query_text(r, "name"))
        return FAIL(LIMBUS_BAD_ARGUMENT, "give a name or an id, not both");
    if (id)
        return limbus_gallery_person(s->gallery, id, person);
    TRY(query_name(r, &name));
    return limbus_gallery_find(s->gallery, name, person);
}

static limbus_status body_probe(const request *r, limbus_sample *probe) {
    byte_buffer file;
    TRY(body_file(r, NULL, &file));
    return probe_from_bytes(r->workspace, file, probe);
}

static limbus_status gather(const request *r, limbus_enrolment *enrolment) {
    if (!r->part_count)
        return FAIL(LIMBUS_BAD_ARGUMENT, "send an image file as the body, or several in a multipart form");
    for (int i = 0; i < r->part_count; i++) {
        const body_part *part = &r->parts[i];
        const limbus_side side = strcasecmp(part->name, "left") == 0    ? LIMBUS_LEFT
                                 : strcasecmp(part->name, "right") == 0 ? LIMBUS_RIGHT
                                                                        : LIMBUS_SIDE_UNKNOWN;
        const limbus_status status = enrol_from_bytes(enrolment, r->workspace, part->file, side);
        if (status)
            return FAIL(status, "image %d: %s", i + 1, limbus_last_error());
    }
    return LIMBUS_OK;
}

static response store(server *s, const char *name, limbus_enrolment *enrolment, unsigned flags) {
    limbus_enrolled enrolled;
    const limbus_status status = limbus_gallery_enroll(s->gallery, name, enrolment, flags, &enrolled);
    json_t *eyes = json_array(), *result = json_pack("{s:o}", "eyes", eyes);
    const limbus_enrolment_eye *eye;
    for (int i = 0; result && (eye = limbus_enrolment_eye_at(enrolment, i)); i++)
        json_array_append_new(eyes, enrolment_eye_json(eye));
    if (status == LIMBUS_DUPLICATE)
        json_object_set_new(result, "enrolled_as", person_json(&enrolled.person));
    if (status)
        return failure(status, result);
    json_object_update_new(result, json_pack("{s:o, s:b, s:i}", "person", person_json(&enrolled.person), "new",
                                             enrolled.is_new, "stored", enrolled.stored));
    json_decref(
        journal_add(&s->journal, "enrolled",
                    json_pack("{s:I, s:s}", "person", (json_int_t)enrolled.person.id, "name", enrolled.person.name)));
    return json_response(200, result);
}

response post_enroll(server *s, const request *r) {
    const char *name;
    bool only_new = false, allow_duplicate = false;
    limbus_enrolment *enrolment = NULL;
    if (query_name(r, &name) || query_flag(r, "new", &only_new) || query_flag(r, "allow_duplicate", &allow_duplicate))
        return failure(LIMBUS_BAD_ARGUMENT, NULL);
    limbus_status status = limbus_enrolment_open(&enrolment);
    if (!status)
        status = gather(r, enrolment);
    const unsigned flags = (only_new ? LIMBUS_NEW_PERSON : 0) | (allow_duplicate ? LIMBUS_ALLOW_DUPLICATE : 0);
    const response answer = status ? failure(status, NULL) : store(s, name, enrolment, flags);
    limbus_enrolment_close(enrolment);
    return answer;
}

response post_verify(server *s, const request *r) {
    limbus_person person;
    limbus_status status = query_person(s, r, &person);
    if (status)
        return failure(status, NULL);
    const response verdict = guard_check_rejections(&s->guard, person.id);
    if (verdict.status)
        return verdict;
    limbus_sample probe;
    limbus_identification found;
    status = body_probe(r, &probe);
    if (!status)
        status = limbus_gallery_verify(s->gallery, person.name, &probe, &found);
    if (status)
        return failure(status, NULL);
    if (found.decision != LIMBUS_MATCH)
        guard_note_rejection(&s->guard, person.id);
    return json_response(200, identification_json(&found));
}

response post_identify(server *s, const request *r) {
    limbus_sample probe;
    limbus_identification found;
    limbus_status status = body_probe(r, &probe);
    if (!status)
        status = limbus_gallery_identify(s->gallery, &probe, 1, &found);
    return status ? failure(status, NULL) : json_response(200, identification_json(&found));
}

response get_people(server *s, const request *r) {
    int64_t after = 0, limit = USUAL_PAGE;
    if (query_integer(r, "after", 0, INT64_MAX, &after) || query_integer(r, "limit", 1, LARGEST_PAGE, &limit))
        return failure(LIMBUS_BAD_ARGUMENT, NULL);
    limbus_person people[LARGEST_PAGE];
    int count;
    const limbus_status status =
        limbus_gallery_list(s->gallery, query_text(r, "containing"), after, people, (int)limit, &count);
    if (status)
        return failure(status, NULL);
    json_t *list = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(list, person_json(&people[i]));
    return json_response(200, json_pack("{s:o, s:o?, s:I}", "people", list, "next",
                                        count == limit ? json_integer(people[count - 1].id) : NULL, "enrolled",
                                        (json_int_t)limbus_gallery_describe(s->gallery).people));
}

response delete_person(server *s, const request *r) {
    limbus_person person;
    limbus_status status = query_person(s, r, &person);
    if (!status)
        status = limbus_gallery_delete(s->gallery, person.id);
    if (status)
        return failure(status, NULL);
    journal_forget(&s->journal, person.id);
    json_decref(journal_add(&s->journal, "deleted", json_pack("{s:I}", "person", (json_int_t)person.id)));
    return json_response(200, json_pack("{s:o}", "deleted", person_json(&person)));
}

response get_audit(server *s, const request *r) {
    int64_t id = 0, before = 0, limit = USUAL_PAGE;
    if (query_integer(r, "person", 1, INT64_MAX, &id) || query_integer(r, "before", 0, INT64_MAX, &before) ||
        query_integer(r, "limit", 1, LARGEST_PAGE, &limit))
        return failure(LIMBUS_BAD_ARGUMENT, NULL);
    limbus_event events[LARGEST_PAGE];
    int count;
    const limbus_status status = limbus_gallery_events(s->gallery, id, before, events, (int)limit, &count);
    if (status)
        return failure(status, NULL);
    json_t *list = json_array();
    for (int i = 0; i < count; i++) {
        json_t *event = event_json(&events[i]);
        limbus_person person;
        if (events[i].person && limbus_gallery_person(s->gallery, events[i].person, &person) == LIMBUS_OK)
            json_object_set_new(event, "name", json_string(person.name));
        json_array_append_new(list, event);
    }
    return json_response(200, json_pack("{s:o, s:o?}", "events", list, "next",
                                        count == limit ? json_integer(events[count - 1].number) : NULL));
}
