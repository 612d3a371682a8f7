#include "server/station.h"

#include <string.h>

#include "image/image.h"
#include "server/metrics.h"
#include "server/pictures.h"
#include "server/screen.h"

static const double STALL_SECONDS = 1.5, WARM_UP_SECONDS = 8, RECONNECT_SECONDS = 0.5; /* of the camera */
static const double IDLE_STEP_SECONDS = 0.2, SCREEN_WAIT_SECONDS = 1;

/* An attendant's capture, on the stack of the thread that waits for it. */
typedef struct {
    kiosk_order purpose;
    bool begun, over;
    capture_ending ending;
    json_t *result;
} errand;

struct station {
    monitor monitor; /* guards this group */
    limbus_image latest;
    int64_t filmed, serial; /* the second rises with each frame and each change of phase */
    double filmed_at;
    char camera_error[ERROR_MESSAGE_SIZE]; /* empty while the source gives frames */
    kiosk_view view;
    kiosk_order order;
    errand *errand;
    bool stopping;

    /* The judging thread's own. */
    kiosk kiosk;
    outputs outputs;
    limbus_image judged;

    frame_source *source;
    journal *journal;
    pthread_t threads[2];
    int thread_count;
    atomic_ullong frames_judged;
    histogram visits[PHASES];
};

static limbus_status copy_frame(const limbus_image *from, limbus_image *to) {
    if (from->width != to->width || from->height != to->height) {
        limbus_image_free(to);
        TRY(image_new(from->width, from->height, to));
    }
    for (int y = 0; y < from->height; y++)
        memcpy(image_row(to, y), image_row(from, y), from->width);
    return LIMBUS_OK;
}

static void *keep_filming(void *argument) {
    station *s = argument;
    for (bool stopping = false, called = false; !stopping;) {
        limbus_image frame;
        limbus_status status = s->source->read(s->source, called, &frame);
        monitor_enter(&s->monitor);
        status = status ? status : copy_frame(&frame, &s->latest);
        snprintf(s->camera_error, sizeof s->camera_error, "%s", status ? limbus_last_error() : "");
        if (status) {
            for (const double until = seconds_now() + RECONNECT_SECONDS;
                 !s->stopping && monitor_wait(&s->monitor, until);)
                continue;
        } else {
            s->filmed++;
            s->serial++;
            s->filmed_at = seconds_now();
        }
        called = s->errand;
        stopping = s->stopping;
        monitor_leave_changed(&s->monitor);
    }
    return NULL;
}

static void announce(station *s, const kiosk_view *v) {
    if (v->phase < PHASE_PAUSED || v->purpose == ORDER_ENROL || v->purpose == ORDER_MEASURE)
        return;
    json_t *event = journal_add(s->journal, PHASE_NAMES[v->phase], outcome_json(v));
    if (v->phase == PHASE_WELCOME)
        outputs_open_door(&s->outputs, event);
    json_decref(event);
    histogram_add(&s->visits[v->phase], v->seconds_taken);
}

static void end_errand(station *s) {
    const kiosk *k = &s->kiosk;
    errand *e = s->errand;
    if (k->view.purpose == e->purpose)
        e->result = capture_json(k);
    else
        e->ending = k->view.phase == PHASE_NO_CAMERA ? CAPTURE_NO_CAMERA : CAPTURE_CANCELLED;
    e->over = true;
    s->errand = NULL;
}

/* Waits a moment for a frame that is newer than `*number`, and copies it. Returns whether there was one. */
static bool take_frame(station *s, int64_t *number) {
    for (const double until = seconds_now() + IDLE_STEP_SECONDS;
         s->filmed == *number && !s->stopping && monitor_wait(&s->monitor, until);)
        continue;
    const bool fresh = s->filmed != *number;
    *number = s->filmed;
    return fresh && copy_frame(&s->latest, &s->judged) == LIMBUS_OK;
}

static void take_orders(station *s, double now) {
    if (s->errand && !s->errand->begun) {
        s->errand->begun = true;
        kiosk_obey(&s->kiosk, s->errand->purpose, now);
    }
    kiosk_obey(&s->kiosk, s->order, now);
    s->order = ORDER_NONE;
}

static void *keep_judging(void *argument) {
    station *s = argument;
    const kiosk_view *view = &s->kiosk.view;
    int64_t number = 0;
    monitor_enter(&s->monitor);
    while (!s->stopping) {
        const bool fresh = take_frame(s, &number);
        const double now = seconds_now();
        const bool lost = !fresh && (s->camera_error[0] || now - s->filmed_at > STALL_SECONDS);
        const int changes = s->view.changes;
        char cause[ERROR_MESSAGE_SIZE];
        snprintf(cause, sizeof cause, "%s", s->camera_error[0] ? s->camera_error : "no frames are coming");
        take_orders(s, now);
        monitor_leave(&s->monitor);

        if (fresh || lost) {
            journal_set_fault(s->journal, FAULT_CAMERA, lost ? cause : NULL);
            const limbus_status status = kiosk_step(&s->kiosk, fresh ? &s->judged : NULL, now);
            if (status || view->phase == PHASE_WELCOME || view->phase == PHASE_REFUSED)
                journal_set_fault(s->journal, FAULT_SEARCH, status ? limbus_last_error() : NULL);
        }
        s->frames_judged += fresh;
        if (view->changes != changes)
            announce(s, view);
        outputs_show(&s->outputs, view, seconds_now());

        monitor_enter(&s->monitor);
        s->view = *view;
        s->serial += view->changes != changes;
        if (s->errand && s->errand->begun && !kiosk_is_attended(&s->kiosk))
            end_errand(s);
        pthread_cond_broadcast(&s->monitor.changed);
    }
    monitor_leave(&s->monitor);
    outputs_show(&s->outputs, &(kiosk_view){.phase = PHASE_ASLEEP}, seconds_now());
    return NULL;
}

limbus_status station_open(const limbus_engine *engine, limbus_gallery *gallery, journal *j, station_settings settings,
                           station **result) {
    station *s = *result = calloc(1, sizeof *s);
    if (!s)
        return FAIL_PLAIN(LIMBUS_NO_MEMORY);
    monitor_init(&s->monitor);
    s->source = settings.source;
    s->journal = j;
    s->order = ORDER_NONE;
    s->filmed_at = seconds_now() + WARM_UP_SECONDS;
    outputs_init(&s->outputs, settings.outputs, j);
    TRY(kiosk_open(engine, gallery, settings.kiosk, &s->kiosk));
    s->view = s->kiosk.view;
    for (; s->thread_count < COUNT(s->threads); s->thread_count++)
        if (pthread_create(&s->threads[s->thread_count], NULL, s->thread_count ? keep_judging : keep_filming, s) != 0)
            return FAIL(LIMBUS_NO_MEMORY, "cannot start the station's threads");
    return LIMBUS_OK;
}

void station_interrupt(station *s) {
    monitor_enter(&s->monitor);
    s->stopping = true;
    monitor_leave_changed(&s->monitor);
}

void station_close(station *s) {
    if (!s)
        return;
    station_interrupt(s);
    for (int i = 0; i < s->thread_count; i++)
        pthread_join(s->threads[i], NULL);
    kiosk_close(&s->kiosk);
    limbus_image_free(&s->latest);
    limbus_image_free(&s->judged);
    free(s);
}

static bool has_picture(const station *s, bool always) {
    return s->latest.pixels && (s->view.phase == PHASE_CAPTURING || (always && s->view.phase != PHASE_NO_CAMERA));
}

/* Without a picture, a new frame is no news. */
static int64_t serial_of(const station *s, bool always_picture) {
    return has_picture(s, always_picture) ? s->serial : -s->view.changes;
}

json_t *station_screen(station *s, int64_t after, bool always_picture) {
    monitor_enter(&s->monitor);
    for (const double until = seconds_now() + SCREEN_WAIT_SECONDS;
         serial_of(s, always_picture) == after && !s->stopping && monitor_wait(&s->monitor, until);)
        continue;
    const kiosk_view view = s->view;
    const limbus_image size = s->latest;
    const json_int_t serial = serial_of(s, always_picture), frame = s->filmed;
    PIX *preview = has_picture(s, always_picture) ? preview_of(&s->latest) : NULL;
    monitor_leave(&s->monitor);
    json_t *screen = view_json(&view, size.width, size.height);
    json_object_update_new(
        screen, json_pack("{s:I, s:I, s:o*}", "serial", serial, "frame", frame, "picture", jpeg_url(preview)));
    return screen;
}

void station_order(station *s, kiosk_order order) {
    monitor_enter(&s->monitor);
    s->order = s->order == ORDER_CANCEL ? s->order : order;
    monitor_leave(&s->monitor);
}

capture_ending station_capture(station *s, kiosk_order purpose, json_t **result) {
    errand e = {.purpose = purpose};
    monitor_enter(&s->monitor);
    if (s->errand) {
        e.ending = CAPTURE_BUSY;
    } else {
        s->errand = &e;
        s->order = ORDER_NONE;
        while (!e.over && !s->stopping)
            pthread_cond_wait(&s->monitor.changed, &s->monitor.mutex);
        if (!e.over) {
            s->errand = NULL;
            e.ending = CAPTURE_NO_CAMERA;
        }
    }
    monitor_leave(&s->monitor);
    *result = e.result;
    return e.ending;
}

void station_write_metrics(station *s, FILE *out) {
    monitor_enter(&s->monitor);
    const double filmed = (double)s->filmed;
    monitor_leave(&s->monitor);
    write_metric(out, "frames_filmed_total", "counter", "Frames from the camera.", filmed);
    write_metric(out, "frames_judged_total", "counter", "Frames searched for eyes.", (double)s->frames_judged);
    write_heading(out, "visit_seconds", "histogram", "From eyes in view to the frame that decided, by outcome.");
    for (kiosk_phase phase = PHASE_WELCOME; phase < PHASES; phase++) {
        char labels[32];
        snprintf(labels, sizeof labels, "outcome=\"%s\"", PHASE_NAMES[phase]);
        if (phase != PHASE_CAPTURED)
            write_histogram(out, "visit_seconds", labels, &s->visits[phase]);
    }
}
