/* libmicrohttpd's callbacks: they gather a request, and send its response. */
#pragma once

#include <microhttpd.h>

#include "server/server.h"

/* The first argument of both. */
typedef struct {
    server *server;
    atomic_size_t held_bytes; /* of all bodies in hand */
} intake;

enum MHD_Result continue_request(void *context, struct MHD_Connection *connection, const char *path, const char *method,
                                 const char *version, const char *data, size_t *size, void **state);
void end_request(void *context, struct MHD_Connection *connection, void **state, enum MHD_RequestTerminationCode why);
