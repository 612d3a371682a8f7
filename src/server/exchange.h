/* One HTTP request and its response, with no socket in sight. */
#pragma once

#include <jansson.h>

#include "base/file.h"

enum { MAX_BODY_BYTES = 32 << 20, SMALL_BODY_BYTES = 1 << 10, MAX_PARTS = 32, PART_NAME_SIZE = 32 };

/* Each may do all that those before it may. */
typedef enum { ROLE_ANYONE, ROLE_KIOSK, ROLE_ATTENDANT } caller_role;

/* A field of a multipart form. Any other body is one part named "image". */
typedef struct {
    char name[PART_NAME_SIZE];
    byte_buffer file;
} body_part;

typedef struct {
    const char *method, *path;
    const char *client;                                     /* its address; of IPv6, its network's */
    const char *host, *origin, *fetch_site, *authorization; /* headers; NULL if absent */
    json_t *query;                                          /* an object of strings; NULL if one was not UTF-8 text */
    uint64_t announced_size;
    body_part parts[MAX_PARTS];
    int part_count;

    /* Filled in on the way to the handler. */
    const struct route *route;
    double started;
    limbus_workspace *workspace; /* on a route that computes */
} request;

typedef struct {
    int status;
    const char *type;
    char *body; /* release with free, unless it is built in */
    size_t size;
    bool built_in;
    int retry_after; /* seconds, or 0 */
} response;

void response_free(response *r);

/* Takes ownership of `value`, which may be NULL after a failed allocation. */
response json_response(int status, json_t *value);
/* {"error": {"code", "message"}} */
__attribute__((format(printf, 3, 4))) response refusal(int status, const char *code, const char *format, ...);
response try_later(const char *code, const char *message, double seconds);
response body_too_large(size_t limit);
/* A library failure, with this thread's last error. `details`, which it takes, may be NULL or more fields. */
response failure(limbus_status status, json_t *details);

/* NULL if absent. */
const char *query_text(const request *r, const char *name);
/* Leaves `value` as it is if the parameter is absent. */
limbus_status query_integer(const request *r, const char *name, int64_t least, int64_t most, int64_t *value);
/* Absent is false. */
limbus_status query_flag(const request *r, const char *name, bool *value);

/* Lends the part of that name; or, with NULL, the only part. */
limbus_status body_file(const request *r, const char *name, byte_buffer *file);
