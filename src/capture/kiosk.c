#include "capture/kiosk.h"

#include "image/image.h"
#include "iris/find.h"

const char *const PHASE_NAMES[PHASES] = {"asleep",  "capturing", "no_camera", "paused", "welcome",
                                         "refused", "try_again", "captured",  "failed"};

static const double CAPTURE_SECONDS = 20, MEASURE_SECONDS = 2;
static const double WAIT_FOR_EYES_SECONDS = 8, EYES_GONE_SECONDS = 2; /* before a visitor's capture is dropped */
static const double RESULT_SECONDS = 6, LEAST_RESULT_SECONDS = 1.5;   /* the second, when the next person is there */
static const double ADVICE_SECONDS = 0.9;                             /* time to read it */
static const double ABSENCE_SECONDS = 0.6;                            /* without eyes, for a person to have left */
static const double LAMP_SECONDS = 0.5; /* in which a lamp shows, before the camera's exposure makes up for it */

/* Refusals may come in a burst of this many, and then at this interval. */
static const double REFUSAL_BURST = 6, REFUSAL_SECONDS = 20;

/* Each search is another chance for a stranger. So those before the capture's end must be so much surer that all
 * together add a quarter to the false positives of the last one. */
enum { MAX_EARLY_SEARCHES = 16, EARLY_CAUTION = 4 * MAX_EARLY_SEARCHES };
static const float WORTH_ANOTHER_SEARCH = 1.06f; /* times the quality last searched with */

limbus_status kiosk_open(const limbus_engine *engine, limbus_gallery *gallery, kiosk_settings settings, kiosk *k) {
    *k = (kiosk){.view = {.purpose = ORDER_NONE}, .settings = settings, .gallery = gallery, .person_left = true};
    TRY(limbus_workspace_open(engine, &k->workspace));
    return limbus_capture_open(engine, KIOSK_SHOTS, &k->capture);
}

void kiosk_close(kiosk *k) {
    limbus_capture_close(k->capture);
    limbus_workspace_close(k->workspace);
}

bool kiosk_is_attended(const kiosk *k) {
    return (k->view.purpose == ORDER_ENROL || k->view.purpose == ORDER_MEASURE) &&
           (k->view.phase == PHASE_CAPTURING || k->view.phase == PHASE_NO_CAMERA);
}

static void enter(kiosk *k, kiosk_phase phase, kiosk_order purpose, double seconds) {
    const limbus_quality unseen = {.advice = LIMBUS_NO_IRIS};
    k->view = (kiosk_view){.phase = phase,
                           .purpose = purpose,
                           .changes = k->view.changes + 1,
                           .right = unseen,
                           .left = unseen,
                           .lamp_seems_dead = k->view.lamp_seems_dead};
    k->phase_since = seconds;
}

static void begin(kiosk *k, kiosk_order purpose, double seconds) {
    enter(k, PHASE_CAPTURING, purpose, seconds);
    limbus_capture_reset(k->capture);
    k->attempt = (struct kiosk_attempt){.first_eyes = -1, .advice_since = seconds - ADVICE_SECONDS};
    k->view.advice = LIMBUS_NO_IRIS;
    k->measured_count = 0;
}

static void finish(kiosk *k, kiosk_phase phase, double seconds) {
    enter(k, phase, k->view.purpose, seconds);
    k->view.seconds_taken = k->attempt.first_eyes < 0 ? 0 : seconds - k->attempt.first_eyes;
    k->person_left = false;
    if (phase == PHASE_REFUSED)
        k->refusals_due = fmax(k->refusals_due, seconds) + REFUSAL_SECONDS;
    if (phase == PHASE_WELCOME || phase == PHASE_REFUSED || phase == PHASE_CAPTURED)
        k->view.lamp_seems_dead = false;
}

static void give_up(kiosk *k, double seconds) {
    const int *advised = k->attempt.advised;
    int most = 0;
    for (int i = 1; i < COUNT(k->attempt.advised); i++)
        most = advised[i] > (most ? advised[most] : 0) ? i : most;
    finish(k, PHASE_TRY_AGAIN, seconds);
    k->view.advice = LIMBUS_NO_IRIS + most;
    k->view.lamp_seems_dead = k->view.advice == LIMBUS_MORE_LIGHT && k->attempt.lit_grey < 1.05f * k->unlit_grey + 1;
}

static bool must_pause(const kiosk *k, double seconds) {
    return k->refusals_due - seconds > (REFUSAL_BURST - 1) * REFUSAL_SECONDS;
}

void kiosk_obey(kiosk *k, kiosk_order order, double seconds) {
    const kiosk_phase phase = k->view.phase;
    if (order == ORDER_CANCEL && kiosk_is_attended(k)) {
        enter(k, phase == PHASE_NO_CAMERA ? phase : PHASE_ASLEEP, ORDER_NONE, seconds);
        k->person_left = false;
    } else if (order == ORDER_ENROL || order == ORDER_MEASURE) {
        begin(k, order, seconds);
    } else if (order == ORDER_RECOGNISE && phase != PHASE_CAPTURING && phase != PHASE_NO_CAMERA) {
        if (!must_pause(k, seconds))
            begin(k, order, seconds);
        else if (phase != PHASE_PAUSED)
            enter(k, PHASE_PAUSED, ORDER_NONE, seconds);
    }
}

static float mean_grey(const limbus_image *frame) {
    enum { STEP = 16 };
    float sum = 0, count = 0;
    for (int y = 0; y < frame->height; y += STEP)
        for (int x = 0; x < frame->width; x += STEP, count++)
            sum += image_row(frame, y)[x];
    return sum / count;
}

/* A fixed lens blurs whoever is too near; to hold still would not help them. */
static void advise(kiosk *k, const limbus_capture_progress *p, double seconds) {
    kiosk_view *v = &k->view;
    v->eyes = p->tracker.eyes;
    v->right = p->right;
    v->left = p->left;
    const float measured = max_float(p->right.iris_radius, p->left.iris_radius);
    const float radius = measured > 0 ? measured : IRIS_RADIUS_PER_SPAN * v->eyes.eyes[0].span;
    v->closeness =
        (radius - k->settings.least_radius) / max_float(k->settings.most_radius - k->settings.least_radius, 1);
    limbus_status advice = p->advice;
    if (advice && v->eyes.count && v->closeness > 1)
        advice = LIMBUS_MOVE_BACK;
    else if (advice == LIMBUS_NO_IRIS && v->eyes.count)
        advice = LIMBUS_LOOK_AT_CAMERA;
    if (advice >= LIMBUS_NO_IRIS && advice <= (limbus_status)LAST_ADVICE)
        k->attempt.advised[advice - LIMBUS_NO_IRIS]++;
    if (advice != v->advice && (seconds - k->attempt.advice_since >= ADVICE_SECONDS || v->advice == LIMBUS_NO_IRIS)) {
        v->advice = advice;
        k->attempt.advice_since = seconds;
    }
}

static limbus_sample best_shots(const kiosk *k) {
    limbus_sample sample = {0};
    for (limbus_side side = LIMBUS_RIGHT; side <= LIMBUS_LEFT; side++) {
        const limbus_shot *shot = limbus_capture_shot(k->capture, side, 0);
        if (shot)
            sample.eyes[sample.count++] = shot->code;
    }
    return sample;
}

/* However few are enrolled, no comparison is allowed more than one false match in a million. */
static bool is_sure(const kiosk *k, const limbus_candidate *best) {
    const double allowed = k->settings.false_positive_rate / (double)limbus_gallery_describe(k->gallery).eyes;
    return best->false_match_rate * EARLY_CAUTION <= fmin(allowed, 1e-6);
}

static limbus_status decide(kiosk *k, const limbus_sample *probe, bool last, double seconds) {
    limbus_identification found;
    limbus_status status = limbus_gallery_search(k->gallery, probe, 1, &found);
    const bool welcome = !status && found.decision == LIMBUS_MATCH && (last || is_sure(k, found.candidates));
    if (welcome)
        status = limbus_gallery_log_match(k->gallery, found.candidates[0].id);
    if (status) {
        finish(k, PHASE_FAILED, seconds);
    } else if (welcome) {
        finish(k, PHASE_WELCOME, seconds);
        k->view.person = found.candidates[0];
    } else if (last && found.decision == LIMBUS_NO_MATCH) {
        finish(k, PHASE_REFUSED, seconds);
    } else if (last) {
        finish(k, PHASE_TRY_AGAIN, seconds);
        k->view.advice = found.reason;
    }
    return status;
}

static limbus_status search_early(kiosk *k, const limbus_capture_progress *p, double seconds) {
    const float score = p->right.score + p->left.score;
    if (!p->sample.count || k->attempt.searches == MAX_EARLY_SEARCHES ||
        score < WORTH_ANOTHER_SEARCH * k->attempt.searched_score)
        return LIMBUS_OK;
    k->attempt.searches++;
    k->attempt.searched_score = score;
    return decide(k, &p->sample, false, seconds);
}

static void measure(kiosk *k, const limbus_capture_progress *p, double seconds) {
    for (int i = 0; i < 2; i++) {
        const limbus_quality *quality = i ? &p->left : &p->right;
        if (quality->iris_radius > 0 && k->measured_count < MAX_MEASURED)
            k->measured[k->measured_count++] = *quality;
    }
    if (k->attempt.first_eyes < 0 ? seconds - k->phase_since > WAIT_FOR_EYES_SECONDS
                                  : seconds - k->attempt.first_eyes > MEASURE_SECONDS)
        finish(k, PHASE_CAPTURED, seconds);
}

static limbus_status capture_frame(kiosk *k, const limbus_image *frame, double seconds) {
    limbus_capture_progress progress;
    TRY(limbus_capture_add(k->capture, frame, seconds, &progress));
    advise(k, &progress, seconds);
    const double spent = seconds - k->phase_since;
    if (spent < LAMP_SECONDS)
        k->attempt.lit_grey = max_float(k->attempt.lit_grey, mean_grey(frame));
    if (progress.tracker.eyes.count) {
        k->eyes_seen = seconds;
        k->attempt.first_eyes = k->attempt.first_eyes < 0 ? seconds : k->attempt.first_eyes;
    }
    if (k->view.purpose == ORDER_MEASURE) {
        measure(k, &progress, seconds);
        return LIMBUS_OK;
    }
    const bool visitor = k->view.purpose == ORDER_RECOGNISE;
    const bool nobody =
        k->attempt.first_eyes < 0 ? spent > WAIT_FOR_EYES_SECONDS : seconds - k->eyes_seen > EYES_GONE_SECONDS;
    if (!progress.done && spent <= CAPTURE_SECONDS && !(visitor && nobody))
        return visitor ? search_early(k, &progress, seconds) : LIMBUS_OK;

    const limbus_sample best = best_shots(k);
    const bool gone = seconds - k->eyes_seen > ABSENCE_SECONDS;
    if (visitor && gone && k->attempt.first_eyes >= 0) /* a door must not open for whoever comes next */
        enter(k, PHASE_ASLEEP, ORDER_NONE, seconds);
    else if (!best.count)
        give_up(k, seconds);
    else if (visitor)
        return decide(k, &best, true, seconds);
    else
        finish(k, PHASE_CAPTURED, seconds);
    return LIMBUS_OK;
}

static limbus_status keep_watch(kiosk *k, const limbus_image *frame, double seconds) {
    limbus_eyes eyes;
    TRY(limbus_find_eyes(k->workspace, frame, &eyes));
    k->unlit_grey = mean_grey(frame);
    k->person_left |= !eyes.count && seconds - k->eyes_seen > ABSENCE_SECONDS;
    k->eyes_seen = eyes.count ? seconds : k->eyes_seen;
    const kiosk_phase phase = k->view.phase;
    const double shown = seconds - k->phase_since;
    if (eyes.count && k->person_left && (phase == PHASE_ASLEEP || shown >= LEAST_RESULT_SECONDS))
        kiosk_obey(k, ORDER_RECOGNISE, seconds);
    else if (phase == PHASE_PAUSED ? !must_pause(k, seconds) : phase != PHASE_ASLEEP && shown >= RESULT_SECONDS)
        enter(k, PHASE_ASLEEP, ORDER_NONE, seconds);
    return LIMBUS_OK;
}

static void wait_for_camera(kiosk *k, double seconds) {
    if (k->view.phase != PHASE_NO_CAMERA)
        enter(k, PHASE_NO_CAMERA, kiosk_is_attended(k) ? k->view.purpose : ORDER_NONE, seconds);
    else if (seconds - k->phase_since > CAPTURE_SECONDS)
        kiosk_obey(k, ORDER_CANCEL, seconds);
}

limbus_status kiosk_step(kiosk *k, const limbus_image *frame, double seconds) {
    if (!frame) {
        wait_for_camera(k, seconds);
        return LIMBUS_OK;
    }
    if (k->view.phase == PHASE_NO_CAMERA && kiosk_is_attended(k))
        begin(k, k->view.purpose, seconds);
    else if (k->view.phase == PHASE_NO_CAMERA)
        enter(k, PHASE_ASLEEP, ORDER_NONE, seconds);
    if (k->view.phase != PHASE_CAPTURING)
        TRY(keep_watch(k, frame, seconds));
    return k->view.phase == PHASE_CAPTURING ? capture_frame(k, frame, seconds) : LIMBUS_OK;
}
