#include "server/exchange.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/status.h"
#include "cli/common/inputs.h"

void response_free(response *r) {
    if (!r->built_in)
        free(r->body);
    *r = (response){0};
}

response json_response(int status, json_t *value) {
    static char NO_MEMORY[] = "{\"error\":{\"code\":\"no_memory\",\"message\":\"out of memory\"}}";
    char *text = value ? json_dumps(value, JSON_COMPACT | JSON_REAL_PRECISION(12)) : NULL;
    json_decref(value);
    char *body = text ? text : NO_MEMORY;
    return (response){text ? status : 503, "application/json", body, strlen(body), .built_in = !text};
}

response refusal(int status, const char *code, const char *format, ...) {
    char message[ERROR_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return json_response(status, json_pack("{s:{s:s, s:o}}", "error", "code", code, "message", json_text(message)));
}

response try_later(const char *code, const char *message, double seconds) {
    response r = refusal(429, code, "%s: try again in %.0f s", message, ceil(seconds));
    r.retry_after = (int)ceil(seconds);
    return r;
}

response body_too_large(size_t limit) {
    return refusal(413, "too_large", "the body is over this path's limit of %zu KiB", limit >> 10);
}

static int http_status_of(limbus_status status) {
    switch (status) {
    case LIMBUS_BAD_ARGUMENT:
    case LIMBUS_BAD_IMAGE:
    case LIMBUS_BAD_TEMPLATE:
        return 400;
    case LIMBUS_NO_SUCH_PERSON:
        return 404;
    case LIMBUS_DUPLICATE:
    case LIMBUS_NAME_TAKEN:
    case LIMBUS_OTHER_PERSON:
        return 409;
    case LIMBUS_TOO_LARGE:
        return 413;
    default:
        return status >= LIMBUS_NO_IRIS ? 422 : 503;
    }
}

response failure(limbus_status status, json_t *details) {
    json_t *body = json_pack("{s:o}", "error", error_json(status, limbus_last_error()));
    if (details)
        json_object_update_new(body, details);
    return json_response(http_status_of(status), body);
}

const char *query_text(const request *r, const char *name) {
    return json_string_value(json_object_get(r->query, name));
}

limbus_status query_integer(const request *r, const char *name, int64_t least, int64_t most, int64_t *value) {
    const char *text = query_text(r, name);
    if (!text)
        return LIMBUS_OK;
    char *end;
    errno = 0;
    *value = strtoll(text, &end, 10);
    if (errno || end == text || *end || *value < least || *value > most)
        return FAIL(LIMBUS_BAD_ARGUMENT, "'%s' must be a whole number from %" PRId64 " to %" PRId64, name, least, most);
    return LIMBUS_OK;
}

limbus_status query_flag(const request *r, const char *name, bool *value) {
    const char *text = query_text(r, name);
    *value = text && (!text[0] || strcasecmp(text, "true") == 0 || strcmp(text, "1") == 0);
    if (text && !*value && strcasecmp(text, "false") != 0 && strcmp(text, "0") != 0)
        return FAIL(LIMBUS_BAD_ARGUMENT, "'%s' must be true or false", name);
    return LIMBUS_OK;
}

limbus_status body_file(const request *r, const char *name, byte_buffer *file) {
    if (!name && r->part_count != 1)
        return FAIL(LIMBUS_BAD_ARGUMENT, "send one image file as the body");
    for (const body_part *part = r->parts; part < r->parts + r->part_count; part++)
        if (!name || strcmp(part->name, name) == 0) {
            *file = part->file;
            return LIMBUS_OK;
        }
    return FAIL(LIMBUS_BAD_ARGUMENT, "send a multipart form with a file named '%s'", name);
}
