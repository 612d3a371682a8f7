/* Capture: the best crops of each eye, from a run of frames. */
#include <stdlib.h>
#include <string.h>

#include "base/status.h"
#include "iris/engine.h"
#include "iris/find.h"
#include "iris/irises.h"
#include "limbus/capture.h"

/* The crop of an iris of radius 320 px. Memory that no crop reaches is never touched. */
enum { MAX_CROP_WIDTH = 1536, MAX_CROP_HEIGHT = 1152, SIDES = 2 };

static const double PATIENCE_SECONDS = 0.5; /* without a clearly better shot, before the capture is done */
static const double ABSENCE_SECONDS = 0.5;  /* without eyes, after which they may be somebody else's */
static const float CLEARLY_BETTER = 1;      /* points of score */

typedef struct {
    limbus_shot shots[LIMBUS_MAX_SHOTS]; /* best first; every one has its pixels, used or not */
    int count;
    float score_to_beat;
} album;

struct limbus_capture {
    limbus_workspace *workspace;
    album albums[SIDES];
    int wanted, frames;
    double last_gain;
    limbus_tracker tracker;
    uint8_t *pixels;
};

limbus_status limbus_capture_open(const limbus_engine *engine, int shots, limbus_capture **capture) {
    if (!capture || shots < 1 || shots > LIMBUS_MAX_SHOTS)
        return FAIL(LIMBUS_BAD_ARGUMENT, "a capture keeps 1 to %d shots of each eye", LIMBUS_MAX_SHOTS);
    limbus_capture *c = *capture = calloc(1, sizeof *c);
    const size_t crop_size = (size_t)MAX_CROP_WIDTH * MAX_CROP_HEIGHT;
    if (c)
        c->pixels = malloc(SIDES * shots * crop_size);
    const limbus_status status =
        c && c->pixels ? limbus_workspace_open(engine, &c->workspace) : FAIL_PLAIN(LIMBUS_NO_MEMORY);
    if (status) {
        limbus_capture_close(c);
        *capture = NULL;
        return status;
    }
    c->wanted = shots;
    for (int i = 0; i < SIDES * shots; i++)
        c->albums[i / shots].shots[i % shots].crop.pixels = c->pixels + i * crop_size;
    return LIMBUS_OK;
}

void limbus_capture_close(limbus_capture *capture) {
    if (capture) {
        limbus_workspace_close(capture->workspace);
        free(capture->pixels);
    }
    free(capture);
}

/* Of a view that is too large, its middle. */
static void copy_crop(limbus_image view, limbus_image *crop) {
    crop->stride = crop->width = min_int(view.width, MAX_CROP_WIDTH);
    crop->height = min_int(view.height, MAX_CROP_HEIGHT);
    for (int y = 0; y < crop->height; y++)
        memcpy(image_row(crop, y),
               image_row(&view, y + (view.height - crop->height) / 2) + (view.width - crop->width) / 2, crop->width);
}

static void start_afresh(limbus_capture *c) {
    for (album *a = c->albums; a < c->albums + SIDES; a++) {
        a->count = 0;
        a->score_to_beat = 0;
    }
}

void limbus_capture_reset(limbus_capture *c) {
    if (c) {
        start_afresh(c);
        c->tracker = (limbus_tracker){0};
    }
}

static bool is_other_eye(const limbus_capture *c, const album *a, const limbus_template *seen) {
    limbus_comparison comparison;
    return a->count && limbus_compare(c->workspace->engine, &a->shots[0].code, seen, &comparison) == LIMBUS_OK &&
           comparison.decision == LIMBUS_NO_MATCH;
}

static void offer(limbus_capture *c, const limbus_image *frame, const limbus_segmentation *s, limbus_quality quality,
                  const limbus_template *seen, double seconds) {
    album *a = &c->albums[s->eye.side - LIMBUS_RIGHT];
    if (is_other_eye(c, a, seen))
        start_afresh(c);
    if (a->count == c->wanted && quality.score <= a->shots[a->count - 1].quality.score)
        return;
    if (a->count < c->wanted || quality.score > a->score_to_beat) {
        a->score_to_beat = max_float(a->score_to_beat, quality.score + CLEARLY_BETTER);
        c->last_gain = seconds;
    }
    a->count = min_int(a->count + 1, c->wanted);
    int place = a->count - 1;
    limbus_shot shot = {a->shots[place].crop, quality, c->frames, *seen};
    copy_crop(limbus_eye_crop(frame, &s->eye), &shot.crop);
    for (; place > 0 && a->shots[place - 1].quality.score < quality.score; place--)
        a->shots[place] = a->shots[place - 1];
    a->shots[place] = shot;
}

/* Notes what the frame shows, and offers each iris that is fit to enrol. */
static void judge_frame(limbus_capture *c, const limbus_image *frame, const limbus_eyes *eyes,
                        const limbus_circle guesses[2], double seconds, limbus_capture_progress *progress) {
    limbus_irises *found = &c->workspace->irises;
    progress->advice = segment_eyes(c->workspace, frame, eyes, guesses, found);
    for (int i = 0; i < found->count; i++) {
        const limbus_segmentation *s = &found->irises[i];
        limbus_quality *quality = s->eye.side == LIMBUS_LEFT ? &progress->left : &progress->right;
        limbus_template *seen = &progress->sample.eyes[progress->sample.count];
        limbus_assess(c->workspace, frame, s, quality);
        limbus_encode(c->workspace, frame, s, seen);
        progress->sample.count += limbus_template_check(seen) == LIMBUS_OK;
        if (!quality->advice)
            offer(c, frame, s, *quality, seen, seconds);
        if (i == 0 || !quality->advice)
            progress->advice = quality->advice;
    }
}

/* An eye that never gives a usable image, as some cannot, delays the end but does not prevent it. */
static bool is_done(const limbus_capture *c, double seconds) {
    int full = 0;
    for (int side = 0; side < SIDES; side++)
        full += c->albums[side].count == c->wanted;
    return full > 0 && seconds - c->last_gain >= (full >= c->tracker.eyes.count ? 1 : 4) * PATIENCE_SECONDS;
}

limbus_status limbus_capture_add(limbus_capture *c, const limbus_image *frame, double seconds,
                                 limbus_capture_progress *progress) {
    if (!c || !progress)
        return FAIL_PLAIN(LIMBUS_BAD_ARGUMENT);
    TRY(image_check(frame));
    limbus_eyes eyes;
    limbus_circle guesses[2];
    find_eyes(c->workspace, frame, &eyes, guesses);
    if (eyes.count && seconds - c->tracker.last_seen > ABSENCE_SECONDS)
        start_afresh(c);
    limbus_track(&c->tracker, &eyes, seconds);
    const limbus_quality unseen = {.advice = LIMBUS_NO_IRIS};
    *progress = (limbus_capture_progress){.tracker = c->tracker, .right = unseen, .left = unseen};
    judge_frame(c, frame, &eyes, guesses, seconds, progress);
    progress->done = is_done(c, seconds);
    c->frames++;
    return LIMBUS_OK;
}

const limbus_shot *limbus_capture_shot(const limbus_capture *c, limbus_side side, int rank) {
    if (!c || (side != LIMBUS_RIGHT && side != LIMBUS_LEFT) || rank < 0 || rank >= c->albums[side - LIMBUS_RIGHT].count)
        return NULL;
    return &c->albums[side - LIMBUS_RIGHT].shots[rank];
}
