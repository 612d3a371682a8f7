/* The server's socket: HTTP and TLS, through libmicrohttpd. */
#pragma once

#include "server/server.h"

typedef struct listener listener;

typedef struct {
    const char *address;           /* numeric; any but loopback needs TLS */
    int port;                      /* 0 for any that is free */
    const char *certificate, *key; /* PEM files; NULL without TLS */
} listener_settings;

/* Takes the port, so that a mistake shows before anything is made or loaded. Close it even after a failure. */
limbus_status listener_open(listener_settings settings, listener **l);
/* Answers from now on, on threads of its own. */
limbus_status listener_start(listener *l, server *s);
/* Such as "http://127.0.0.1:8480". */
const char *listener_url(const listener *l);
/* Finishes the requests in hand: call server_interrupt first. */
void listener_close(listener *l);
