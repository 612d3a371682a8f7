#include <omp.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "capture/demo.h"
#include "cli/common/gallery_options.h"
#include "cli/common/inputs.h"
#include "server/listener.h"

enum { USUAL_PORT = 8480, USUAL_RATE = 5000 };
static const float USUAL_DEPTH_OF_RANGE = 1.6f; /* its far end over its near */

enum {
    KEY_DEMO = 1024,
    KEY_MOST_RADIUS,
    KEY_LEDS,
    KEY_DOOR,
    KEY_WEBHOOK,
    KEY_LISTEN,
    KEY_CERTIFICATE,
    KEY_TLS_KEY,
    KEY_ORIGIN,
    KEY_TOKEN_FILE,
    KEY_RATE,
};

typedef struct {
    inputs in;
    gallery_options gallery;
    listener_settings listen;
    server_settings serve;
    const char *camera, *token_file;
    bool demo;
} arguments;

static const struct argp_option OPTIONS[] = {
    {0, 0, 0, 0, "The station:", 1},
    {"demo", KEY_DEMO, 0, 0, "Need no hardware: rendered people, and a gallery that ends with the program", 0},
    {"camera", 'c', "SOURCE", 0,
     "pi, jetson, a device such as /dev/video0, a GStreamer pipeline, a video file, or demo", 0},
    LEAST_RADIUS_OPTION,
    {"most-radius", KEY_MOST_RADIUS, "PX", 0, "The iris radius at the near end of the range (default 1.6 x the least)",
     0},
    {"leds", KEY_LEDS, "DIR", OPTION_ARG_OPTIONAL,
     "Drive limbus-nir, limbus-green and limbus-red, in /sys/class/leds or DIR", 0},
    {"door", KEY_DOOR, "SECONDS", 0, "On a welcome, raise the line limbus-door, beside the LEDs, for this long", 0},
    {"webhook", KEY_WEBHOOK, "URL", 0, "On a welcome, send a signed POST there", 0},
    {0, 0, 0, 0, "The HTTP interface:", 2},
    {"port", 'p', "N", 0, "The port (default 8480); 0 for any that is free", 0},
    {"listen", KEY_LISTEN, "ADDRESS", 0, "The IP address (default 127.0.0.1); any but loopback needs TLS", 0},
    {"tls-cert", KEY_CERTIFICATE, "FILE", 0, "The TLS certificate, with its chain, in PEM", 0},
    {"tls-key", KEY_TLS_KEY, "FILE", 0, "Its private key, in PEM", 0},
    {"origin", KEY_ORIGIN, "URL", 0, "Where a proxy in front is reached, such as https://door.example", 0},
    {"token-file", KEY_TOKEN_FILE, "FILE", 0, "The token; made on the first run (default: the gallery's path + .token)",
     0},
    {"rate", KEY_RATE, "N", 0, "Requests a second that one client may make (default 5000)", 0},
    {0},
};

static bool is_database(const char *location) {
    return strstr(location, "://");
}

static void check_arguments(struct argp_state *state, arguments *a) {
    kiosk_settings *k = &a->serve.station.kiosk;
    const output_settings *out = &a->serve.station.outputs;
    const char *origin = a->serve.guard.origin;
    k->least_radius = a->in.settings.least_iris_radius;
    k->most_radius = k->most_radius > 0 ? k->most_radius : USUAL_DEPTH_OF_RANGE * k->least_radius;
    k->false_positive_rate = a->gallery.settings.false_positive_rate;
    if (a->demo && a->gallery.location == gallery_options_new().location) /* from the environment */
        a->gallery.location = NULL;
    if (a->in.count)
        argp_error(state, "'%s' is no option: a video goes after --camera", a->in.paths[0]);
    else if (!a->gallery.location == !a->demo)
        argp_error(state, "give either --gallery FILE or --demo");
    else if (!a->listen.certificate != !a->listen.key)
        argp_error(state, "--tls-cert and --tls-key go together");
    else if (out->door_seconds > 0 && !out->leds)
        argp_error(state, "--door needs --leds");
    else if ((out->leds || a->serve.webhook_url) && !a->camera && !a->demo)
        argp_error(state, "--leds, --door and --webhook need --camera");
    else if (!a->demo && !a->token_file && is_database(a->gallery.location))
        argp_error(state, "with a database, give --token-file");
    else if (a->demo && a->serve.webhook_url && !a->token_file)
        argp_error(state, "a demo with --webhook needs --token-file, to keep the signing secret beside");
    else if (k->most_radius < k->least_radius)
        argp_error(state, "--most-radius is below the least radius, %g", k->least_radius);
    else if (origin &&
             (strncmp(origin, "https://", strlen("https://")) != 0 || strchr(origin + strlen("https://"), '/')))
        argp_error(state, "--origin is https:// and a host, with no slash after it");
}

static error_t parse_option(int key, char *text, struct argp_state *state) {
    arguments *a = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &a->gallery;
        state->child_inputs[1] = &a->in;
        break;
    case KEY_DEMO:
        a->demo = true;
        break;
    case 'c':
        a->camera = text;
        break;
    case 'r':
        parse_least_radius(state, text, &a->in);
        break;
    case KEY_MOST_RADIUS:
        a->serve.station.kiosk.most_radius = (float)parse_number(state, text, 1, LIMBUS_MAX_IMAGE_SIDE);
        break;
    case KEY_LEDS:
        a->serve.station.outputs.leds = text ? text : "/sys/class/leds";
        break;
    case KEY_DOOR:
        a->serve.station.outputs.door_seconds = parse_number(state, text, 0.05, 60);
        break;
    case KEY_WEBHOOK:
        a->serve.webhook_url = text;
        break;
    case 'p':
        a->listen.port = parse_integer(state, text, 0, UINT16_MAX);
        break;
    case KEY_LISTEN:
        a->listen.address = text;
        break;
    case KEY_CERTIFICATE:
        a->listen.certificate = text;
        break;
    case KEY_TLS_KEY:
        a->listen.key = text;
        break;
    case KEY_ORIGIN:
        a->serve.guard.origin = text;
        break;
    case KEY_TOKEN_FILE:
        a->token_file = text;
        break;
    case KEY_RATE:
        a->serve.guard.rate = parse_number(state, text, 1, 1e6);
        break;
    case ARGP_KEY_END:
        check_arguments(state, a);
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

/* A demo's secrets end with it, unless it is given a file. */
static limbus_status load_secret(const arguments *a, const char *ending, const char *what, secret *s) {
    if (a->demo && !a->token_file) {
        *s = secret_new();
        return LIMBUS_OK;
    }
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%s%s", a->token_file ? a->token_file : a->gallery.location,
             a->token_file ? "" : ".token", ending);
    bool is_new;
    TRY(secret_load(path, s, &is_new));
    fprintf(stderr, "%s is in %s%s\n", what, path, is_new ? " (new)" : "");
    return LIMBUS_OK;
}

static limbus_status load_secrets(arguments *a) {
    guard_settings *g = &a->serve.guard;
    TRY(load_secret(a, "", "The token for the API and the attendant", &g->token));
    TRY(load_secret(a, ".kiosk", "The kiosk's token", &g->kiosk_token));
    if (is_secret(g->token.text, g->kiosk_token.text))
        return FAIL(LIMBUS_BAD_ARGUMENT, "the two tokens must differ");
    return a->serve.webhook_url ? load_secret(a, ".webhook", "The webhook's secret", &a->serve.webhook_secret)
                                : LIMBUS_OK;
}

static limbus_status open_gallery(arguments *a, const limbus_engine *engine, limbus_gallery **gallery) {
    a->gallery.settings.create = true;
    TRY(gallery_options_open(&a->gallery, engine, gallery));
    TRY(limbus_gallery_load(*gallery));
    return a->demo ? demo_enrol(engine, *gallery) : LIMBUS_OK;
}

/* Only a token that ends with the program is printed: this text may land in a log. */
static json_t *link_to(const arguments *a, const char *url, const char *page, const secret *token) {
    const bool show = token && a->demo && !a->token_file;
    return json_sprintf("%s%s%s%s", url, page, show ? "#" : "", show ? token->text : "");
}

static void print_links(const arguments *a, const char *url) {
    const guard_settings *g = &a->serve.guard;
    json_t *kiosk_link = a->serve.station.source ? link_to(a, url, "/", &g->kiosk_token) : NULL;
    json_t *attendant = link_to(a, url, "/attendant", &g->token), *api = link_to(a, url, "/v1/openapi.json", NULL);
    json_t *links = or_exit(json_pack("{s:o*, s:o, s:o}", "kiosk", kiosk_link, "attendant", attendant, "api", api));
    if (a->in.json)
        print_json(json_incref(links));
    if (!a->in.json && kiosk_link)
        printf("Kiosk:     %s\n", json_string_value(kiosk_link));
    if (!a->in.json)
        printf("Attendant: %s\nAPI:       %s\n", json_string_value(attendant), json_string_value(api));
    json_decref(links);
    fflush(stdout);
}

static limbus_status serve(arguments *a, listener *l, const limbus_engine *engine, limbus_gallery *gallery,
                           server **s) {
    TRY(server_open(engine, gallery, &a->serve, s));
    TRY(listener_start(l, *s));
    catch_interruptions();
    print_links(a, listener_url(l));
    for (; !interrupted(); usleep(200 * 1000))
        server_check(*s);
    server_interrupt(*s);
    return LIMBUS_OK;
}

int command_serve(int argc, char **argv) {
    const struct argp_child children[] = {
        {&GALLERY_PARSER, 0, "The gallery:", 3}, {INPUT_OPTIONS[0].argp, 0, "The engine:", 4}, {0}};
    const struct argp parser = {
        .options = OPTIONS,
        .parser = parse_option,
        .args_doc = "--gallery FILE\n--demo",
        .doc = "Run a station: camera, LEDs, door, the kiosk's and the attendant's pages, and the HTTP interface. "
               "Without a camera, the last two still serve. A gallery that does not exist is made.\vExit status: 0 "
               "after Ctrl-C or SIGTERM; 2 if it could not start.",
        .children = children};
    arguments a = {.in = inputs_new(),
                   .gallery = gallery_options_new(),
                   .listen = {.address = "127.0.0.1", .port = USUAL_PORT},
                   .serve.guard.rate = USUAL_RATE};
    a.gallery.optional = true;
    argp_parse(&parser, argc, argv, 0, NULL, &a);
    a.serve.engine = a.in.settings;
    a.serve.threads = omp_get_max_threads();
    a.serve.guard.tls = a.listen.key != NULL;
    const bool rendered = a.camera ? strcmp(a.camera, "demo") == 0 : a.demo;
    frame_source *source = rendered ? or_exit(demo_source()) : a.camera ? or_exit(camera_source(a.camera)) : NULL;
    a.serve.station.source = source;
    signal(SIGPIPE, SIG_IGN);

    listener *l = NULL;
    limbus_engine *engine = NULL;
    limbus_gallery *gallery = NULL;
    server *s = NULL;
    const bool failed = listener_open(a.listen, &l) || limbus_engine_open(&a.in.settings, &engine) ||
                        open_gallery(&a, engine, &gallery) || load_secrets(&a) || serve(&a, l, engine, gallery, &s);
    int exit_status = failed ? report_error(NULL) : EXIT_OK;
    listener_close(l);
    server_close(s);
    if (source)
        source->close(source);
    exit_status = gallery_finish(gallery, exit_status);
    limbus_engine_close(engine);
    inputs_free(&a.in);
    return exit_status;
}
