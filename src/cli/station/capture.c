#include <limits.h>
#include <unistd.h>

#include "base/status.h"
#include "capture/video.h"
#include "cli/common/inputs.h"
#include "image/image.h"

static const double ADVICE_SECONDS = 0.7; /* between two pieces of advice, so that each can be read */

typedef struct {
    inputs in;
    const char *camera, *out;
    int shots;
    double timeout;
} arguments;

typedef struct {
    limbus_capture_progress progress;
    int frames;
    int advised[LAST_ADVICE - LIMBUS_NO_IRIS + 1]; /* how many frames earned each piece of advice */
} outcome;

static const struct argp_option OPTIONS[] = {
    {"out", 'o', "DIR", 0, "Where to write right-1.png, left-1.png and so on, the best first", 0},
    CAMERA_OPTION,
    {"shots", 'n', "N", 0, "Images to keep of each eye (default 3)", 0},
    {"timeout", 't', "SECONDS", 0, "Give up after this much video (default 30)", 0},
    LEAST_RADIUS_OPTION,
    {0},
};

static error_t parse_option(int key, char *text, struct argp_state *state) {
    arguments *a = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &a->in;
    else if (key == 'o')
        a->out = text;
    else if (key == 'c')
        a->camera = text;
    else if (key == 'n')
        a->shots = parse_integer(state, text, 1, LIMBUS_MAX_SHOTS);
    else if (key == 't')
        a->timeout = parse_number(state, text, 0, 1e6);
    else if (key == 'r')
        parse_least_radius(state, text, &a->in);
    else if (key == ARGP_KEY_END && (!a->out || a->in.count + (a->camera != NULL) != 1))
        argp_error(state, "give --out, and either one video or --camera");
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static limbus_status watch(const arguments *a, video *v, limbus_capture *capture, outcome *o) {
    limbus_status told = LIMBUS_OK;
    double start = 0, told_at = -ADVICE_SECONDS;
    for (; !o->progress.done && !interrupted(); o->frames++) {
        limbus_image frame;
        double seconds = 0;
        TRY(video_read(v, &frame, &seconds));
        start = o->frames ? start : seconds;
        if (!frame.pixels || seconds - start > a->timeout)
            break;
        TRY(limbus_capture_add(capture, &frame, seconds, &o->progress));
        const limbus_status advice = o->progress.advice;
        if (advice)
            o->advised[advice - LIMBUS_NO_IRIS]++;
        if (a->camera && advice && advice != told && seconds - told_at >= ADVICE_SECONDS) {
            fprintf(stderr, "%s\n", limbus_status_message(told = advice));
            told_at = seconds;
        }
    }
    return LIMBUS_OK;
}

static const char *shot_path(const arguments *a, limbus_side side, int rank, char path[PATH_MAX]) {
    snprintf(path, PATH_MAX, "%s/%s-%d.png", a->out, side_name(side), rank + 1);
    return path;
}

/* Two people's shots must never mix in one folder, nor one person's replace another's. */
static limbus_status prepare_folder(const arguments *a) {
    TRY(make_folder(a->out));
    char path[PATH_MAX];
    for (limbus_side side = LIMBUS_RIGHT; side <= LIMBUS_LEFT; side++)
        if (access(shot_path(a, side, 0, path), F_OK) == 0)
            return FAIL(LIMBUS_FILE_ERROR, "%s is there already: choose another folder", path);
    return LIMBUS_OK;
}

static limbus_status save_shots(const arguments *a, const limbus_capture *capture, json_t *shots) {
    for (limbus_side side = LIMBUS_RIGHT; side <= LIMBUS_LEFT; side++) {
        const limbus_shot *shot;
        for (int rank = 0; (shot = limbus_capture_shot(capture, side, rank)); rank++) {
            char path[PATH_MAX];
            TRY(image_write_png(&shot->crop, shot_path(a, side, rank, path)));
            json_array_append_new(shots,
                                  json_pack("{s:s, s:o, s:i, s:o}", "side", side_name(side), "path", json_text(path),
                                            "frame", shot->frame, "score", json_rounded(shot->quality.score)));
            if (!a->in.json)
                printf("%s  frame %d  score %.0f\n", path, shot->frame, shot->quality.score);
        }
    }
    return LIMBUS_OK;
}

/* The commonest piece of advice that a person can act on, or else that no iris was found. */
static limbus_status commonest_advice(const outcome *o) {
    int most = 0;
    for (int i = 1; i < COUNT(o->advised); i++)
        most = o->advised[i] > (most ? o->advised[most] : 0) ? i : most;
    return FAIL(LIMBUS_NO_IRIS + most, "nothing fit to keep in %d frames: %s", o->frames,
                limbus_status_message(LIMBUS_NO_IRIS + most));
}

static limbus_status run(const arguments *a, const char *source, video *v, limbus_capture *capture) {
    outcome o = {0};
    const limbus_status watched = watch(a, v, capture, &o); /* what was kept before a camera failed is still good */
    json_t *shots = json_array();
    limbus_status status = save_shots(a, capture, shots);
    if (!status)
        status = watched ? watched : json_array_size(shots) ? LIMBUS_OK : commonest_advice(&o);
    if (!status && a->in.json)
        print_json(json_pack("{s:o, s:i, s:b, s:i, s:O}", "image", json_text(source), "frames", o.frames, "done",
                             o.progress.done, "blinks", o.progress.tracker.blinks, "shots", shots));
    json_decref(shots);
    return status;
}

int command_capture(int argc, char **argv) {
    static const struct argp PARSER = {
        .options = OPTIONS,
        .parser = parse_option,
        .args_doc = "--out DIR VIDEO\n--out DIR --camera SOURCE",
        .doc = "Keep the best images of each eye from a video or a camera, and stop once there are enough.\vExit "
               "status: 0 if any was kept, 2 on error, 3 if none was fit to keep.",
        .children = INPUT_OPTIONS};
    arguments a = {.in = inputs_new(), .shots = 3, .timeout = 30};
    argp_parse(&PARSER, argc, argv, 0, NULL, &a);
    const char *source = a.camera ? a.camera : a.in.paths[0];
    limbus_engine *engine = NULL;
    limbus_capture *capture = NULL;
    video *v = NULL;
    catch_interruptions();
    limbus_status status = limbus_engine_open(&a.in.settings, &engine);
    if (!status)
        status = limbus_capture_open(engine, a.shots, &capture);
    if (!status)
        status = prepare_folder(&a);
    if (!status)
        status = a.camera ? video_open_camera(source, &v) : video_open_file(source, &v);
    if (!status)
        status = run(&a, source, v, capture);
    if (status)
        report_failure(&a.in, source, status);
    video_close(v);
    limbus_capture_close(capture);
    limbus_engine_close(engine);
    inputs_free(&a.in);
    return worse_exit(EXIT_OK, status);
}
