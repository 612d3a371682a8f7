#include "server/connection.h"

#include <arpa/inet.h>
#include <string.h>

#include "base/maths.h"

enum { MAX_HELD_BYTES = 8 * MAX_BODY_BYTES, FORM_BUFFER_BYTES = 16 << 10 };

/* A refused body is read to its end and dropped, since a client that is still sending would not see the answer. */
enum { MAX_DROPPED_BYTES = 4 * MAX_BODY_BYTES };

typedef struct {
    request request;
    response refusal; /* with a status, once the request is refused */
    struct MHD_PostProcessor *form;
    size_t received, held, room; /* the last is that of the last part */
    char client[INET6_ADDRSTRLEN];
} transfer;

static const char *const HEADERS[][2] = {
    {"Cache-Control", "no-store"},
    {"Content-Security-Policy",
     "default-src 'self'; img-src 'self' data: blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Referrer-Policy", "same-origin"},
    {"X-Content-Type-Options", "nosniff"},
};

static enum MHD_Result send_response(server *s, struct MHD_Connection *connection, response r) {
    s->answers[r.status / 100]++;
    struct MHD_Response *out =
        MHD_create_response_from_buffer(r.size, r.body, r.built_in ? MHD_RESPMEM_PERSISTENT : MHD_RESPMEM_MUST_FREE);
    if (!out) {
        response_free(&r);
        return MHD_NO;
    }
    MHD_add_response_header(out, "Content-Type", r.type);
    for (int i = 0; i < COUNT(HEADERS); i++)
        MHD_add_response_header(out, HEADERS[i][0], HEADERS[i][1]);
    if (r.status == MHD_HTTP_UNAUTHORIZED)
        MHD_add_response_header(out, "WWW-Authenticate", "Bearer");
    if (r.retry_after) {
        char seconds[16];
        snprintf(seconds, sizeof seconds, "%d", r.retry_after);
        MHD_add_response_header(out, "Retry-After", seconds);
    }
    const enum MHD_Result result = MHD_queue_response(connection, r.status, out);
    MHD_destroy_response(out);
    return result;
}

/* Whoever has one IPv6 address has its whole network. */
static void name_client(struct MHD_Connection *connection, char name[INET6_ADDRSTRLEN]) {
    const struct sockaddr *from = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
    if (from->sa_family == AF_INET6) {
        struct in6_addr address = ((const struct sockaddr_in6 *)from)->sin6_addr;
        if (!IN6_IS_ADDR_V4MAPPED(&address))
            memset(address.s6_addr + 8, 0, 8);
        inet_ntop(AF_INET6, &address, name, INET6_ADDRSTRLEN);
    } else {
        inet_ntop(AF_INET, &((const struct sockaddr_in *)from)->sin_addr, name, INET6_ADDRSTRLEN);
    }
}

static enum MHD_Result add_parameter(void *context, enum MHD_ValueKind kind, const char *name, size_t name_size,
                                     const char *value, size_t value_size) {
    (void)kind;
    request *r = context;
    value = value ? value : "";
    if (strlen(name) == name_size && strlen(value) == value_size && !json_object_get(r->query, name) &&
        json_object_set_new(r->query, name, json_string(value)) == 0)
        return MHD_YES;
    json_decref(r->query);
    r->query = NULL;
    return MHD_NO;
}

static void refuse(transfer *t, response why) {
    response_free(&t->refusal);
    t->refusal = why;
}

static bool append(transfer *t, const char *name, bool starts_part, const char *data, size_t size) {
    request *r = &t->request;
    if (starts_part && r->part_count == MAX_PARTS) {
        refuse(t, refusal(413, "too_large", "a form may have %d parts at most", MAX_PARTS));
        return false;
    }
    if (starts_part) {
        snprintf(r->parts[r->part_count++].name, PART_NAME_SIZE, "%s", name);
        t->room = 0;
    }
    byte_buffer *part = &r->parts[r->part_count - 1].file;
    if (part->size + size > t->room) {
        t->room = !t->form && part->size + size <= r->announced_size ? r->announced_size : 2 * (part->size + size);
        uint8_t *larger = realloc(part->data, t->room);
        if (!larger) {
            refuse(t, json_response(503, NULL));
            return false;
        }
        part->data = larger;
    }
    memcpy(part->data + part->size, data, size);
    part->size += size;
    return true;
}

static enum MHD_Result add_to_form(void *context, enum MHD_ValueKind kind, const char *name, const char *file_name,
                                   const char *type, const char *encoding, const char *data, uint64_t offset,
                                   size_t size) {
    (void)kind, (void)file_name, (void)type, (void)encoding;
    transfer *t = context;
    if (size == 0) /* a part's first call may be empty, and so may a form's unused field */
        return MHD_YES;
    return append(t, name ? name : "", offset == 0 || !t->request.part_count, data, size) ? MHD_YES : MHD_NO;
}

static const char *header(struct MHD_Connection *connection, const char *name) {
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static response bad_form(void) {
    return refusal(400, "bad_argument", "the multipart form is damaged, or has no boundary");
}

static void read_head(server *s, struct MHD_Connection *connection, const char *path, const char *method, transfer *t) {
    const char *length = header(connection, "Content-Length"), *type = header(connection, "Content-Type");
    name_client(connection, t->client);
    t->request = (request){.method = method,
                           .path = path,
                           .client = t->client,
                           .host = header(connection, "Host"),
                           .origin = header(connection, "Origin"),
                           .fetch_site = header(connection, "Sec-Fetch-Site"),
                           .authorization = header(connection, "Authorization"),
                           .query = json_object(),
                           .announced_size = length ? strtoull(length, NULL, 10) : 0};
    MHD_get_connection_values_n(connection, MHD_GET_ARGUMENT_KIND, add_parameter, &t->request);
    t->refusal = server_admit(s, &t->request);
    static const char FORM[] = MHD_HTTP_POST_ENCODING_MULTIPART_FORMDATA;
    if (!t->refusal.status && type && strncasecmp(type, FORM, strlen(FORM)) == 0) {
        t->form = MHD_create_post_processor(connection, FORM_BUFFER_BYTES, add_to_form, t);
        t->refusal = t->form ? t->refusal : bad_form();
    }
}

static void read_body(intake *in, transfer *t, const char *data, size_t size) {
    t->held += size;
    if (atomic_fetch_add(&in->held_bytes, size) + size > MAX_HELD_BYTES)
        refuse(t, try_later("busy", "too many large uploads are under way", 1));
    else if (t->received > body_limit(&t->request))
        refuse(t, body_too_large(body_limit(&t->request)));
    else if (!t->form)
        append(t, "image", !t->request.part_count, data, size);
    else if (MHD_post_process(t->form, data, size) == MHD_NO && !t->refusal.status)
        refuse(t, bad_form());
}

static void release_body(intake *in, transfer *t) {
    for (; t->request.part_count > 0; t->request.part_count--)
        free(t->request.parts[t->request.part_count - 1].file.data);
    in->held_bytes -= t->held;
    t->held = 0;
}

/* Returns whether the form was whole. */
static bool close_form(transfer *t) {
    const bool whole = !t->form || MHD_destroy_post_processor(t->form) == MHD_YES;
    t->form = NULL;
    return whole;
}

enum MHD_Result continue_request(void *context, struct MHD_Connection *connection, const char *path, const char *method,
                                 const char *version, const char *data, size_t *size, void **state) {
    (void)version;
    intake *in = context;
    transfer *t = *state;
    if (!t) {
        t = *state = calloc(1, sizeof *t);
        if (!t)
            return MHD_NO;
        read_head(in->server, connection, path, method, t);
        if (!t->refusal.status || (!header(connection, "Expect") && t->request.announced_size <= MAX_DROPPED_BYTES))
            return MHD_YES;
    } else if (*size) {
        t->received += *size;
        if (!t->refusal.status)
            read_body(in, t, data, *size);
        if (t->refusal.status) {
            close_form(t);
            release_body(in, t);
        }
        *size = 0;
        return t->received <= MAX_DROPPED_BYTES ? MHD_YES : MHD_NO;
    }
    if (!close_form(t) && !t->refusal.status)
        refuse(t, bad_form());
    const response answer = t->refusal.status ? t->refusal : server_answer(in->server, &t->request);
    t->refusal = (response){0};
    release_body(in, t);
    return send_response(in->server, connection, answer);
}

void end_request(void *context, struct MHD_Connection *connection, void **state, enum MHD_RequestTerminationCode why) {
    (void)connection, (void)why;
    transfer *t = *state;
    if (!t)
        return;
    close_form(t);
    release_body(context, t);
    response_free(&t->refusal);
    json_decref(t->request.query);
    free(t);
    *state = NULL;
}
