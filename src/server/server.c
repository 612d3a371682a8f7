#include "server/server.h"

#include <string.h>

#include "server/pages.h"
#include "server/routes.h"

limbus_status server_open(const limbus_engine *engine, limbus_gallery *gallery, const server_settings *settings,
                          server **result) {
    json_object_seed(0); /* Jansson's first use must not race */
    server *s = *result = sodium_init() < 0 ? NULL : calloc(1, sizeof *s);
    if (!s)
        return FAIL_PLAIN(LIMBUS_NO_MEMORY);
    s->engine = engine;
    s->gallery = gallery;
    s->settings = *settings;
    s->run = secret_new();
    guard_init(&s->guard, settings->guard);
    journal_init(&s->journal);
    json_decref(journal_add(&s->journal, "started", NULL));
    TRY(workers_open(engine, settings->threads, &s->workers));
    if (settings->webhook_url)
        TRY(webhook_open(settings->webhook_url, &settings->webhook_secret, &s->journal, &s->webhook));
    s->settings.station.outputs.webhook = s->webhook;
    return settings->station.source ? station_open(engine, gallery, &s->journal, s->settings.station, &s->station)
                                    : LIMBUS_OK;
}

void server_interrupt(server *s) {
    journal_interrupt(&s->journal);
    if (s->station)
        station_interrupt(s->station);
}

void server_close(server *s) {
    if (!s)
        return;
    station_close(s->station);
    webhook_close(s->webhook);
    workers_close(s->workers);
    journal_free(&s->journal);
    free(s);
}

void server_check(server *s) {
    journal_set_fault(&s->journal, FAULT_GALLERY,
                      limbus_gallery_describe(s->gallery).stale ? "it does not answer: searches may miss recent changes"
                                                                : NULL);
}

static response get_page(server *s, const request *r) {
    (void)s;
    return page_response(r->path);
}

static const struct route PAGE = {"GET", "", ROLE_ANYONE, 0, get_page};

static response find_route(request *r) {
    const char *method = strcmp(r->method, "HEAD") == 0 ? "GET" : r->method;
    bool known = page_response(r->path).status;
    r->route = known && strcmp(method, "GET") == 0 ? &PAGE : NULL;
    for (int i = 0; i < ROUTE_COUNT; i++)
        if (strcmp(r->path, ROUTES[i].path) == 0) {
            known = true;
            r->route = strcmp(method, ROUTES[i].method) == 0 ? &ROUTES[i] : r->route;
        }
    if (r->route)
        return (response){0};
    return known ? refusal(405, "wrong_method", "this path takes another method: see /v1/openapi.json")
                 : refusal(404, "not_found", "there is no such path: see /v1/openapi.json");
}

size_t body_limit(const request *r) {
    return r->route->traits & TAKES_BODY ? MAX_BODY_BYTES : SMALL_BODY_BYTES;
}

response server_admit(server *s, request *r) {
    r->started = seconds_now();
    response unrouted = find_route(r), verdict = guard_check_origin(&s->guard, r, r->route == &PAGE);
    if (!verdict.status)
        verdict = guard_check_caller(&s->guard, r, r->route ? r->route->role : ROLE_ANYONE);
    if (verdict.status) {
        response_free(&unrouted);
        return verdict;
    }
    if (!r->route)
        return unrouted;
    if (!r->query)
        return refusal(400, "bad_argument", "the query must be UTF-8 text, with each parameter once");
    if (r->announced_size > body_limit(r))
        return body_too_large(body_limit(r));
    if (r->route->traits & NEEDS_CAMERA && !s->station)
        return refusal(503, "no_camera", "the server was started without --camera");
    return (response){0};
}

typedef struct {
    server *server;
    request *request;
    response response;
} job;

static void handle(void *context, limbus_workspace *workspace) {
    job *j = context;
    j->request->workspace = workspace;
    j->response = j->request->route->handle(j->server, j->request);
}

response server_answer(server *s, request *r) {
    job j = {.server = s, .request = r};
    if (r->route->traits & COMPUTES)
        workers_run(s->workers, handle, &j);
    else
        handle(&j, NULL);
    if (r->route != &PAGE)
        histogram_add(&s->times[r->route - ROUTES], seconds_now() - r->started);
    return j.response;
}
