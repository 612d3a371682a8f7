#include "synth/film.h"

#include "base/status.h"
#include "synth/camera.h"
#include "synth/noise.h"

enum { STREAM_MOVES = 10, STREAM_EYES, STREAM_BLINKS, BLINK_SLOT = 40 /* frames, each with at most one blink */ };

static const float LIDS_IN_BLINK[] = {0.25f, 0.7f, 1, 1, 1, 0.65f, 0.3f, 0.1f};

static rng stream_of(const film_script *s, uint64_t which) {
    return random_stream(random_stream(s->person, s->take).state, which);
}

/* Returns the closure, and counts the blinks that have ended. None is cut off by the film's start or end. */
static float blink_at(const film_script *s, int frame, int *blinks) {
    rng r = stream_of(s, STREAM_BLINKS);
    float closure = 0;
    *blinks = 0;
    for (int slot = 0; slot <= frame; slot += BLINK_SLOT) {
        const int start = slot + 4 + random_below(&r, BLINK_SLOT - 8 - COUNT(LIDS_IN_BLINK)),
                  end = start + COUNT(LIDS_IN_BLINK);
        if (!chance(&r, 0.8f) || end >= s->frames)
            continue;
        *blinks += frame >= end;
        closure = frame >= start && frame < end ? LIDS_IN_BLINK[frame - start] : closure;
    }
    return closure;
}

limbus_status film_open(film_script script, film *f) {
    *f = (film){.script = script};
    rng r = stream_of(&script, STREAM_MOVES);
    f->sharpest_frame = (int)((float)script.frames * uniform(&r, 0.55f, 0.8f));
    for (int blinks; blink_at(&script, f->sharpest_frame, &blinks) > 0;)
        f->sharpest_frame--;
    TRY(canvas_new(script.width, script.height, &f->face));
    return canvas_new(script.width, script.height, &f->patch);
}

void film_close(film *f) {
    canvas_free(&f->face);
    canvas_free(&f->patch);
}

film_labels film_render(film *f, int frame, const limbus_image *image) {
    const film_script *s = &f->script;
    canvas *c = &f->face;
    rng moves = stream_of(s, STREAM_MOVES), sensor = stream_of(s, UINT32_MAX + (uint64_t)frame);
    const uint32_t seed = (uint32_t)random_bits(&moves);
    const float time = (float)frame / FILM_FRAME_RATE,
                from_focus = (float)(frame - f->sharpest_frame) / (float)s->frames;
    const float radius = 0.04f * (float)s->width / (1 - 0.9f * from_focus);
    const float x = (float)s->width / 2 + radius * noise(seed, 0.7f * time, 0);
    const float y = 0.45f * (float)s->height + 0.6f * radius * noise(seed + 1, 0.7f * time, 0);
    film_labels labels = {.iris_radius = radius,
                          .blur = 0.35f + radius * min_float(0.004f + 0.13f * fabsf(from_focus), 0.05f)};
    labels.closure = blink_at(s, frame, &labels.blinks);

    canvas_place(c, eye_pose(x, y, radius, 7 * DEGREE * noise(seed + 2, 0.4f * time, 0), false), &(pupil_shape){0});
    for (int i = 0; i < c->size; i++)
        c->grey[i] = 0.08f; /* the lamp does not reach the room */
    render_face(c, s->person);
    for (int left = 0; left < 2; left++) {
        rng same_every_frame = stream_of(s, STREAM_EYES);
        const eye_scene eye = {.identity = eye_identity(s->person, left),
                               .pose = face_eye_pose(c, left),
                               .closure = labels.closure,
                               .effects = s->effects | WITH(GLINTS)};
        set_eye(c, &f->patch, eye, 2, &same_every_frame);
        *(left ? &labels.left : &labels.right) = (limbus_point){eye.pose.dx, eye.pose.dy};
    }
    canvas_blur(c, c->grey, labels.blur);
    add_noise(c, 0.008f, &sensor);
    canvas_export(c, c->grey, image);
    return labels;
}
