/* The paths for the screen, the camera, and watching over the station. */
#include <string.h>
#include <unistd.h>

#include "server/routes.h"

enum { LONGEST_WAIT_SECONDS = 50 };

static json_t *names_of_faults(server *s) {
    json_t *faults = journal_faults(&s->journal), *names = json_array();
    for (void *entry = json_object_iter(faults); entry; entry = json_object_iter_next(faults, entry))
        json_array_append_new(names, json_string(json_object_iter_key(entry)));
    json_decref(faults);
    return names;
}

/* Anyone may ask, so it names what is wrong but not why. */
response get_health(server *s, const request *r) {
    (void)r;
    json_t *faults = names_of_faults(s);
    return json_response(200, json_pack("{s:s, s:s, s:b, s:o}", "status", json_array_size(faults) ? "degraded" : "ok",
                                        "version", limbus_version(), "camera", s->station != NULL, "faults", faults));
}

static double resident_bytes(void) {
    char line[128] = "0 0", *resident = line;
    FILE *file = fopen("/proc/self/statm", "re");
    if (file && fgets(line, sizeof line, file))
        resident += strcspn(line, " ");
    if (file)
        fclose(file);
    return strtod(resident, NULL) * (double)sysconf(_SC_PAGESIZE);
}

static void write_metrics(server *s, FILE *out) {
    write_heading(out, "responses_total", "counter", "HTTP responses, by class of status.");
    for (int digit = 2; digit < STATUS_CLASSES; digit++)
        fprintf(out, "limbus_responses_total{status=\"%dxx\"} %llu\n", digit, (unsigned long long)s->answers[digit]);
    write_heading(out, "request_seconds", "histogram", "From a request's head to its answer, if it was let in.");
    for (int i = 0; i < ROUTE_COUNT; i++) {
        char labels[64];
        snprintf(labels, sizeof labels, "method=\"%s\",path=\"%s\"", ROUTES[i].method, ROUTES[i].path);
        write_histogram(out, "request_seconds", labels, &s->times[i]);
    }
    write_heading(out, "fault", "gauge", "1 while the part is at fault.");
    json_t *faults = journal_faults(&s->journal);
    for (fault part = 0; part < FAULTS; part++)
        fprintf(out, "limbus_fault{part=\"%s\"} %d\n", FAULT_NAMES[part], !!json_object_get(faults, FAULT_NAMES[part]));
    json_decref(faults);
    const limbus_gallery_info gallery = limbus_gallery_describe(s->gallery);
    write_metric(out, "gallery_people", "gauge", "People enrolled.", (double)gallery.people);
    write_metric(out, "gallery_eyes", "gauge", "Eyes enrolled.", (double)gallery.eyes);
    write_metric(out, "resident_memory_bytes", "gauge", "Memory in use.", resident_bytes());
    if (s->station)
        station_write_metrics(s->station, out);
}

response get_metrics(server *s, const request *r) {
    (void)r;
    response answer = {.status = 200, .type = "text/plain; version=0.0.4; charset=utf-8"};
    FILE *out = open_memstream(&answer.body, &answer.size);
    if (!out)
        return json_response(503, NULL);
    write_metrics(s, out);
    fclose(out);
    return answer;
}

response get_events(server *s, const request *r) {
    int64_t after = 0, wait = 0;
    if (query_integer(r, "after", 0, INT64_MAX, &after) || query_integer(r, "wait", 0, LONGEST_WAIT_SECONDS, &wait))
        return failure(LIMBUS_BAD_ARGUMENT, NULL);
    json_t *result = journal_since(&s->journal, after, (double)wait);
    json_object_set_new(result, "faults", journal_faults(&s->journal));
    return json_response(200, result);
}

response post_session(server *s, const request *r) {
    if (!guard_sees_token(&s->guard, r))
        return refusal(403, "forbidden", "only the token itself starts a session");
    char session[SESSION_SIZE];
    const int64_t ends = time(NULL) + SESSION_SECONDS;
    guard_session(&s->guard, ends, session);
    return json_response(200, json_pack("{s:s, s:I}", "session", session, "ends", (json_int_t)ends));
}

response get_screen(server *s, const request *r) {
    int64_t after = INT64_MIN;
    bool always_picture;
    if (query_integer(r, "after", INT64_MIN, INT64_MAX, &after) || query_flag(r, "picture", &always_picture))
        return failure(LIMBUS_BAD_ARGUMENT, NULL);
    json_t *screen = station_screen(s->station, after, always_picture);
    json_object_update_new(screen, json_pack("{s:s, s:o}", "run", s->run.text, "faults", names_of_faults(s)));
    return json_response(200, screen);
}

response post_touch(server *s, const request *r) {
    (void)r;
    station_order(s->station, ORDER_RECOGNISE);
    return json_response(200, json_object());
}

response post_capture(server *s, const request *r) {
    const char *purpose = query_text(r, "for");
    const bool measure = purpose && strcmp(purpose, "calibration") == 0;
    if (purpose && !measure && strcmp(purpose, "enrolment") != 0)
        return refusal(400, "bad_argument", "'for' must be enrolment or calibration");
    json_t *result;
    switch (station_capture(s->station, measure ? ORDER_MEASURE : ORDER_ENROL, &result)) {
    case CAPTURE_BUSY:
        return refusal(409, "busy", "another capture is under way");
    case CAPTURE_CANCELLED:
        return refusal(409, "cancelled", "the capture was cancelled");
    case CAPTURE_NO_CAMERA:
        return refusal(503, "no_camera", "the camera stopped, and did not come back");
    default:
        return json_response(json_object_get(result, "error") ? 422 : 200, result);
    }
}

response delete_capture(server *s, const request *r) {
    (void)r;
    station_order(s->station, ORDER_CANCEL);
    return json_response(200, json_object());
}
