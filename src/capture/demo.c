#include "capture/demo.h"

#include <stdlib.h>
#include <string.h>

#include "base/status.h"
#include "image/image.h"
#include "synth/film.h"

enum { WIDTH = 1440, HEIGHT = 640, WALK_FRAMES = 30 };
enum { SWAY = 2 }; /* who has reached the focus stays within this many frames of it */
enum { EMPTY_FRAMES = 100, STAY_FRAMES = 80 };
enum { SHOWN_TAKE = 1, ENROLLED_TAKE = 2 };

static const struct {
    const char *name; /* NULL for a stranger */
    uint64_t person;
    effect_set when_enrolled, today;
} CAST[] = {
    {"Amara Okafor", 1, 0, 0},
    {NULL, 2, 0, 0},
    {"Rosa Muñoz", 3, WITH(CATARACT), WITH(IMPLANT)},
    {NULL, 5, 0, 0},
};

typedef struct {
    frame_source base;
    limbus_image frames[COUNT(CAST)][WALK_FRAMES], empty; /* each is rendered once */
    film film;
    int actor, tick; /* the ticks before 0 show the empty scene */
    int last_called;
    bool was_called;
    double due;
} demo;

static film_script script_of(int actor, uint64_t take) {
    const effect_set effects = take == ENROLLED_TAKE ? CAST[actor].when_enrolled : CAST[actor].today;
    return (film_script){WIDTH, HEIGHT, WALK_FRAMES, CAST[actor].person, take, effects};
}

static limbus_status enrol_actor(limbus_workspace *workspace, limbus_gallery *gallery, int actor,
                                 const limbus_image *image) {
    film f;
    limbus_enrolment *enrolment = NULL;
    limbus_enrolled enrolled;
    limbus_status status = film_open(script_of(actor, ENROLLED_TAKE), &f);
    if (!status) {
        film_render(&f, f.sharpest_frame, image);
        status = limbus_enrolment_open(&enrolment);
    }
    if (!status)
        status = limbus_enrolment_add_image(enrolment, workspace, image, LIMBUS_SIDE_UNKNOWN);
    if (!status)
        status = limbus_gallery_enroll(gallery, CAST[actor].name, enrolment, 0, &enrolled);
    limbus_enrolment_close(enrolment);
    film_close(&f);
    return status;
}

limbus_status demo_enrol(const limbus_engine *engine, limbus_gallery *gallery) {
    limbus_workspace *workspace = NULL;
    limbus_image image;
    TRY(image_new(WIDTH, HEIGHT, &image));
    limbus_status status = limbus_workspace_open(engine, &workspace);
    for (int actor = 0; !status && actor < COUNT(CAST); actor++)
        if (CAST[actor].name)
            status = enrol_actor(workspace, gallery, actor, &image);
    limbus_workspace_close(workspace);
    limbus_image_free(&image);
    return status;
}

static limbus_status bring_on(demo *d, int actor, int wait) {
    film_close(&d->film);
    d->actor = actor;
    d->tick = -wait;
    const limbus_status status = film_open(script_of(actor, SHOWN_TAKE), &d->film);
    if (status)
        d->tick = STAY_FRAMES;
    return status;
}

static int next_stranger(demo *d) {
    do
        d->last_called = (d->last_called + 1) % COUNT(CAST);
    while (CAST[d->last_called].name);
    return d->last_called;
}

static limbus_status render_once(demo *d, int index) {
    limbus_image *image = &d->frames[d->actor][index];
    if (!image->pixels) {
        TRY(image_new(WIDTH, HEIGHT, image));
        film_render(&d->film, index, image);
    }
    return LIMBUS_OK;
}

static int frame_at(const demo *d, int tick) {
    const int past = tick - (d->film.sharpest_frame - SWAY);
    return past < 0 ? tick : d->film.sharpest_frame + SWAY - abs(past / 2 % (4 * SWAY) - 2 * SWAY);
}

static limbus_status read_demo(frame_source *source, bool called, limbus_image *frame) {
    demo *d = (demo *)source;
    if (called && !d->was_called)
        TRY(bring_on(d, next_stranger(d), FILM_FRAME_RATE));
    else if (d->tick >= STAY_FRAMES && (!called || !d->film.patch.grey))
        TRY(bring_on(d, (d->actor + 1) % COUNT(CAST), EMPTY_FRAMES));
    d->was_called = called;
    /* While the scene is empty, there is time to render the walk to come. */
    const int index = d->tick < 0 ? -d->tick % (d->film.sharpest_frame + SWAY + 1) : frame_at(d, d->tick);
    TRY(render_once(d, index));
    *frame = d->tick++ < 0 ? d->empty : d->frames[d->actor][index];
    d->due += 1.0 / FILM_FRAME_RATE;
    keep_pace(&d->due);
    return LIMBUS_OK;
}

static void close_demo(frame_source *source) {
    demo *d = (demo *)source;
    for (int actor = 0; actor < COUNT(CAST); actor++)
        for (int index = 0; index < WALK_FRAMES; index++)
            limbus_image_free(&d->frames[actor][index]);
    limbus_image_free(&d->empty);
    film_close(&d->film);
    free(d);
}

frame_source *demo_source(void) {
    demo *d = calloc(1, sizeof *d);
    if (!d || image_new(WIDTH, HEIGHT, &d->empty)) {
        free(d);
        return NULL;
    }
    memset(d->empty.pixels, EMPTY_SCENE_GREY, d->empty.stride * HEIGHT);
    d->base = (frame_source){read_demo, close_demo};
    d->actor = COUNT(CAST) - 1;
    d->tick = STAY_FRAMES;
    return &d->base;
}
