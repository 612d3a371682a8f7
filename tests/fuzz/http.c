/* Requests for the HTTP handlers. The first byte picks the route and the second the rest of the shape; then come
 * fields, each ended by a zero byte: the headers, the query's values, and last the body. */
#include <string.h>

#include "base/maths.h"
#include "image/files.h"
#include "image/image.h"
#include "server/routes.h"
#include "synth/compose.h"

enum { WITH_TOKEN = 1, WITH_HEADERS = 2, WITH_PATH = 4, RENDERED_EYE = 0xf8 /* all five bits: it is slow */ };

static const char *const PARAMETERS[] = {"name",   "id",  "after", "before",  "limit",    "containing",
                                         "person", "new", "mask",  "overlay", "contours", "allow_duplicate"};
static const char TOKEN[] = "Bearer the-token-of-the-fuzzer";

static body_part rendered_eye(void) {
    canvas c;
    limbus_image image;
    body_part part = {0};
    if (canvas_new(200, 150, &c) || image_new(c.width, c.height, &image))
        abort();
    compose_capture(&c, (eye_scene){.identity = 2}, 52, &(rng){1});
    canvas_export(&c, c.grey, &image);
    PIX *pix = image_to_pix(&image);
    pixWriteMemPng(&part.file.data, &part.file.size, pix, 0);
    pixDestroy(&pix);
    limbus_image_free(&image);
    canvas_free(&c);
    return part;
}

static server *open_server(void) {
    server_settings settings = {.engine = limbus_default_settings(), .guard.rate = 1e9, .threads = 1};
    snprintf(settings.guard.token.text, SECRET_SIZE, "%s", TOKEN + strlen("Bearer "));
    limbus_engine *engine;
    limbus_gallery *gallery;
    server *s;
    if (limbus_engine_open(NULL, &engine) || limbus_gallery_open(engine, NULL, NULL, &gallery) ||
        server_open(engine, gallery, &settings, &s))
        abort();
    return s;
}

static const char *next_field(char **at, const char *end) {
    const char *field = *at;
    *at += strlen(field);
    *at += *at < end;
    return field;
}

static void check(const request *r, response answer, bool has_token) {
    const bool is_json = strcmp(answer.type, "application/json") == 0;
    json_t *body = is_json && !answer.built_in ? json_loadb(answer.body, answer.size, 0, NULL) : NULL;
    const bool let_in = answer.status == 200 && r->route->role != ROLE_ANYONE;
    if ((answer.status != 200 && !json_object_get(body, "error")) || (let_in && !has_token))
        abort();
    json_decref(body);
    response_free(&answer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static server *s;
    static body_part eye;
    if (!s) {
        s = open_server();
        eye = rendered_eye();
    }
    char *text = size < 2 ? NULL : calloc(size, 1);
    if (!text)
        return 0;
    char *at = memcpy(text, data + 2, size - 2), *end = text + size - 2;
    const struct route *route = &ROUTES[data[0] % ROUTE_COUNT];
    const uint8_t shape = data[1];
    request r = {.method = route->method, .path = route->path, .client = "::1", .query = json_object()};
    if (shape & WITH_PATH)
        r.path = next_field(&at, end);
    if (shape & WITH_HEADERS) {
        r.host = next_field(&at, end);
        r.origin = next_field(&at, end);
        r.fetch_site = next_field(&at, end);
    }
    r.client = shape & WITH_TOKEN ? "127.0.0.1" : r.client; /* or wrong tokens would shut the right one out */
    r.authorization = shape & WITH_TOKEN ? TOKEN : next_field(&at, end);
    for (const char *field; *(field = next_field(&at, end));)
        json_object_set_new(r.query, PARAMETERS[(uint8_t)field[0] % COUNT(PARAMETERS)], json_string(field + 1));
    r.part_count = data[0] / ROUTE_COUNT % 3;
    for (int i = 0; i < r.part_count; i++) {
        r.parts[i] = (shape & RENDERED_EYE) == RENDERED_EYE ? eye : (body_part){"", {(uint8_t *)at, end - at}};
        r.parts[i].name[0] = (char)('a' + i);
    }
    const response verdict = server_admit(s, &r);
    const bool has_token = strcasestr(r.authorization, s->settings.guard.token.text);
    check(&r, verdict.status ? verdict : server_answer(s, &r), has_token);
    json_decref(r.query);
    free(text);
    return 0;
}
