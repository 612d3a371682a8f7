/* Requests for the server, through libmicrohttpd and a socket pair. The first byte picks the route and the second the
 * rest of the shape; then come fields, each ended by a zero byte: the path, a header, the query's parameters, and last
 * the body. */
#include <netinet/in.h>
#include <string.h>
#include <unistd.h>

#include "base/maths.h"
#include "image/files.h"
#include "image/image.h"
#include "server/connection.h"
#include "server/routes.h"
#include "synth/compose.h"

enum { WITH_TOKEN = 1, WITH_HEADER = 2, WITH_PATH = 4, RENDERED_EYE = 0xf8 /* all five bits: it is slow */ };
typedef enum { PLAIN, CHUNKED, FORM, RAW_FORM, BODY_KINDS } body_kind;

static const char *const PARAMETERS[] = {
    "name=", "id=",      "after=",    "before=",  "limit=",           "person=", "new=",  "containing=",
    "mask=", "overlay=", "contours=", "picture=", "allow_duplicate=", "for=",    "wait=", ""};
static const char *const HEADERS[] = {"Host: ", "Origin: ", "Sec-Fetch-Site: ", "Authorization: Bearer ", ""};
static const char TOKEN[] = "the-token-of-the-fuzzer";

static limbus_image eye;
static byte_buffer eye_file;
static intake station_intake;

static void render_eye(void) {
    canvas c;
    if (canvas_new(200, 150, &c) || image_new(c.width, c.height, &eye))
        abort();
    compose_capture(&c, (eye_scene){.identity = 2}, 52, &(rng){1});
    canvas_export(&c, c.grey, &eye);
    if (pix_encode_png(image_to_pix(&eye), &eye_file))
        abort();
    canvas_free(&c);
}

static limbus_status film_eye(frame_source *source, bool called, limbus_image *frame) {
    (void)source, (void)called;
    *frame = eye;
    return LIMBUS_OK;
}

/* Once its camera has given a frame the server is interrupted, so that no handler waits. */
static struct MHD_Daemon *open_station(void) {
    static frame_source camera = {film_eye, NULL};
    server_settings settings = {.engine = limbus_default_settings(),
                                .guard.rate = 1e9,
                                .threads = 1,
                                .station = {.source = &camera, .kiosk = {40, 120, 1e-4}}};
    snprintf(settings.guard.token.text, SECRET_SIZE, "%s", TOKEN);
    settings.guard.kiosk_token = secret_new();
    limbus_engine *engine;
    limbus_gallery *gallery;
    render_eye();
    if (limbus_engine_open(NULL, &engine) || limbus_gallery_open(engine, NULL, NULL, &gallery) ||
        server_open(engine, gallery, &settings, &station_intake.server))
        abort();
    for (bool filmed = false; !filmed;) {
        json_t *screen = station_screen(station_intake.server->station, 0, true);
        filmed = json_object_get(screen, "picture");
        json_decref(screen);
    }
    server_interrupt(station_intake.server);
    return MHD_start_daemon(MHD_USE_NO_LISTEN_SOCKET, 0, NULL, NULL, continue_request, &station_intake,
                            MHD_OPTION_NOTIFY_COMPLETED, end_request, &station_intake, MHD_OPTION_END);
}

static const char *next_field(char **at, const char *end) {
    const char *field = *at;
    *at += strlen(field);
    *at += *at < end;
    return field;
}

static void write_body(FILE *out, body_kind kind, byte_buffer content) {
    if (kind == CHUNKED)
        fprintf(out, "%zx\r\n", content.size);
    for (int part = 0; part < (kind == FORM ? 2 : 1); part++) {
        if (kind == FORM || kind == RAW_FORM)
            fprintf(out, "--part\r\nContent-Disposition: form-data; name=\"%c\"\r\n%s", 'a' + part,
                    kind == FORM ? "\r\n" : "");
        fwrite(content.data, 1, content.size, out);
        fputs(kind == PLAIN ? "" : "\r\n", out);
    }
    fputs(kind == CHUNKED ? "0\r\n\r\n" : kind == PLAIN ? "" : "--part--\r\n", out);
}

static void write_request(FILE *out, int choice, uint8_t shape, char *at, const char *end) {
    const struct route *route = &ROUTES[choice % ROUTE_COUNT];
    const body_kind kind = choice / ROUTE_COUNT % BODY_KINDS;
    const char *path = shape & WITH_PATH ? next_field(&at, end) : route->path;
    const char *header = shape & WITH_HEADER ? next_field(&at, end) : "";
    fprintf(out, "%s %s?", route->method, path);
    for (const char *field; *(field = next_field(&at, end));)
        fprintf(out, "%s%s&", PARAMETERS[(uint8_t)field[0] % COUNT(PARAMETERS)], field + 1);
    fputs(" HTTP/1.1\r\nConnection: close\r\n", out);
    if (header[0])
        fprintf(out, "%s%s\r\n", HEADERS[(uint8_t)header[0] % COUNT(HEADERS)], header + 1);
    fprintf(out, "Host: localhost\r\nAuthorization: Bearer %s\r\n", shape & WITH_TOKEN ? TOKEN : "wrong");
    if (kind == FORM || kind == RAW_FORM)
        fputs("Content-Type: multipart/form-data; boundary=part\r\n", out);

    char *body;
    size_t size;
    FILE *body_out = open_memstream(&body, &size);
    write_body(body_out, kind,
               (shape & RENDERED_EYE) == RENDERED_EYE ? eye_file : (byte_buffer){(uint8_t *)at, end - at});
    fclose(body_out);
    if (kind == CHUNKED)
        fputs("Transfer-Encoding: chunked\r\n\r\n", out);
    else
        fprintf(out, "Content-Length: %zu\r\n\r\n", size);
    fwrite(body, 1, size, out);
    free(body);
}

/* Sends in pieces, since a body's parts may break anywhere. Returns all that came back, as a string to free. */
static char *exchange(struct MHD_Daemon *daemon, uint32_t client, const char *request_text, size_t size, size_t piece) {
    const struct sockaddr_in from = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(client)};
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) ||
        MHD_add_connection(daemon, ends[1], (const struct sockaddr *)&from, sizeof from) != MHD_YES)
        abort();
    char *answer, buffer[1 << 14];
    size_t answer_size, sent = 0;
    FILE *out = open_memstream(&answer, &answer_size);
    do {
        const ssize_t taken =
            send(ends[0], request_text + sent, size - sent < piece ? size - sent : piece, MSG_NOSIGNAL);
        sent += taken > 0 ? taken : 0;
        if (sent == size)
            shutdown(ends[0], SHUT_WR);
        MHD_run(daemon);
        for (ssize_t got; (got = read(ends[0], buffer, sizeof buffer)) > 0;)
            fwrite(buffer, 1, got, out);
    } while (MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_CURRENT_CONNECTIONS)->num_connections);
    close(ends[0]);
    fclose(out);
    return answer;
}

/* Each refusal of ours says why, nothing of a body is still held, and without the token nothing private is given. */
static void check(const char *answer, bool may_be_let_in) {
    static const char OK[] = "HTTP/1.1 200";
    const char *body = strstr(answer, "\r\n\r\n");
    const bool is_ours = strstr(answer, "Content-Security-Policy"), let_in = strncmp(answer, OK, strlen(OK)) == 0;
    json_t *parsed = body ? json_loads(body, JSON_DISABLE_EOF_CHECK, NULL) : NULL;
    if ((is_ours && answer[strlen("HTTP/1.1 ")] > '2' && !json_object_get(parsed, "error")) ||
        (let_in && !may_be_let_in) || station_intake.held_bytes)
        abort();
    json_decref(parsed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static struct MHD_Daemon *daemon;
    daemon = daemon ? daemon : open_station();
    char *fields = size < 2 ? NULL : calloc(size, 1), *text;
    if (!fields)
        return 0;
    const uint8_t shape = data[1];
    size_t length;
    FILE *out = open_memstream(&text, &length);
    write_request(out, data[0], shape, memcpy(fields, data + 2, size - 2), fields + size - 2);
    fclose(out);
    const bool has_token = memmem(text, length, TOKEN, strlen(TOKEN));
    /* From another address, or wrong tokens would shut the right one out. */
    char *answer = exchange(daemon, INADDR_LOOPBACK + !has_token, text, length, 1 + length / (1 + shape / 8 % 8));
    check(answer, has_token || shape & WITH_PATH || ROUTES[data[0] % ROUTE_COUNT].role == ROLE_ANYONE);
    free(answer);
    free(text);
    free(fields);
    return 0;
}
