/* The HTTP interface without its sockets: a request goes in, and a response comes out. Any thread may ask. */
#pragma once

#include "server/guard.h"
#include "server/metrics.h"
#include "server/station.h"
#include "server/workers.h"

enum { MAX_ROUTES = 32, STATUS_CLASSES = 6 };

typedef struct {
    limbus_settings engine; /* those that it was opened with */
    guard_settings guard;
    int threads;
    station_settings station; /* without a source, there is no station. Its webhook is filled in here */
    const char *webhook_url;  /* or NULL */
    secret webhook_secret;
} server_settings;

typedef struct {
    const limbus_engine *engine;
    limbus_gallery *gallery;
    server_settings settings;
    secret run; /* names this run of the program, so that a page can tell when there has been a restart */
    guard guard;
    journal journal;
    workers *workers;
    webhook *webhook;
    station *station;
    histogram times[MAX_ROUTES];
    atomic_ullong answers[STATUS_CLASSES]; /* sent, by the status's first digit */
} server;

/* Close it even after a failure. The engine, the gallery and the source must outlive it. */
limbus_status server_open(const limbus_engine *engine, limbus_gallery *gallery, const server_settings *settings,
                          server **s);
/* Ends the requests that wait for something to happen. */
void server_interrupt(server *s);
void server_close(server *s);
/* Call it every second or so, to notice a gallery that has stopped answering. */
void server_check(server *s);

/* Judges a request by its head, before its body is read. Returns a refusal, or a response with the status 0. */
response server_admit(server *s, request *r);
/* The most that an admitted request may send. */
size_t body_limit(const request *r);
/* Answers an admitted request. */
response server_answer(server *s, request *r);
