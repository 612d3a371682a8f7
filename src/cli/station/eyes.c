#include "base/status.h"
#include "capture/video.h"
#include "cli/common/inputs.h"
#include "image/image.h"
#include "iris/find.h"

typedef struct {
    inputs in;
    const char *camera;
    limbus_engine *engine;
    int exit_status;
} job;

static error_t parse_option(int key, char *text, struct argp_state *state) {
    job *j = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &j->in;
    else if (key == 'c')
        j->camera = text;
    else if (key == ARGP_KEY_END && !j->in.count == !j->camera)
        argp_error(state, "give images, videos or folders, or else a camera");
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static json_t *frame_json(const char *source, int frame, const limbus_image *image, const limbus_eyes *found) {
    json_t *eyes = json_array();
    for (const limbus_eye *eye = found->eyes; eye < found->eyes + found->count; eye++) {
        const pixel_box box = eye_box(image, eye);
        json_array_append_new(eyes, json_pack("{s:s, s:o, s:o, s:b, s:{s:i, s:i, s:i, s:i}}", "side",
                                              side_name(eye->side), "x", json_rounded(eye->x), "y",
                                              json_rounded(eye->y), "open", eye->open, "crop", "left", box.x0, "top",
                                              box.y0, "width", box.x1 - box.x0, "height", box.y1 - box.y0));
    }
    return json_pack("{s:o, s:i, s:o}", "image", json_text(source), "frame", frame, "eyes", eyes);
}

static void print_frame(const job *j, json_t *result) {
    if (j->in.json) {
        print_json(result);
        return;
    }
    json_t *eyes = json_object_get(result, "eyes");
    fputs(json_string_value(json_object_get(result, "image")), stdout);
    if (json_object_get(result, "seconds"))
        printf("  frame %lld", json_integer_value(json_object_get(result, "frame")));
    for (size_t i = 0; i < json_array_size(eyes); i++) {
        const char *side = "";
        double x = 0, y = 0;
        int open = 0;
        json_unpack(json_array_get(eyes, i), "{s:s, s:F, s:F, s:b}", "side", &side, "x", &x, "y", &y, "open", &open);
        printf("  %s (%.1f, %.1f) %s", side, x, y, open ? "open" : "shut");
    }
    puts(json_array_size(eyes) ? "" : "  no eyes");
    json_decref(result);
}

static limbus_status follow(const job *j, const char *source, video *v, limbus_workspace *workspace) {
    limbus_tracker tracker = {0};
    for (int index = 0; !interrupted(); index++) {
        limbus_image frame;
        limbus_eyes found;
        double seconds;
        TRY(video_read(v, &frame, &seconds));
        if (!frame.pixels)
            break;
        TRY(limbus_find_eyes(workspace, &frame, &found));
        limbus_track(&tracker, &found, seconds);
        json_t *result = frame_json(source, index, &frame, &tracker.eyes);
        json_object_update_new(result,
                               json_pack("{s:o, s:i, s:o}", "seconds", json_rounded(seconds), "blinks", tracker.blinks,
                                         "blinks_per_minute", json_rounded(tracker.blinks_per_minute)));
        print_frame(j, result);
        if (fflush(stdout) != 0)
            break;
    }
    if (!j->in.json)
        printf("%s  blinks: %d, or %.1f a minute\n", source, tracker.blinks, tracker.blinks_per_minute);
    return LIMBUS_OK;
}

static limbus_status watch(const job *j, const char *source) {
    video *v = NULL;
    limbus_workspace *workspace = NULL;
    limbus_status status = j->camera ? video_open_camera(source, &v) : video_open_file(source, &v);
    if (!status)
        status = limbus_workspace_open(j->engine, &workspace);
    if (!status)
        status = follow(j, source, v, workspace);
    limbus_workspace_close(workspace);
    video_close(v);
    return status;
}

/* A video gives no result here: its frames are printed as they come, when its turn does. */
static limbus_status look_at_one(void *context, limbus_workspace *workspace, int index, json_t **result) {
    const char *path = ((job *)context)->in.paths[index];
    if (may_be_video(path))
        return LIMBUS_OK;
    limbus_image image;
    limbus_eyes found;
    TRY(limbus_image_read(path, &image));
    const limbus_status status = limbus_find_eyes(workspace, &image, &found);
    if (!status)
        *result = frame_json(path, 0, &image, &found);
    limbus_image_free(&image);
    return status;
}

static void report_one(void *context, int index, limbus_status status, json_t *result) {
    job *j = context;
    const char *source = j->camera ? j->camera : j->in.paths[index];
    if (result)
        print_frame(j, result);
    else if (!status)
        status = watch(j, source);
    if (status)
        report_failure(&j->in, source, status);
    j->exit_status = worse_exit(j->exit_status, status);
}

int command_eyes(int argc, char **argv) {
    static const struct argp_option OPTIONS[] = {CAMERA_OPTION, {0}};
    static const struct argp PARSER = {.options = OPTIONS,
                                       .parser = parse_option,
                                       .args_doc = "IMAGE|VIDEO|FOLDER...",
                                       .doc = "Find a face's eyes in each image or frame, and count blinks. A side is "
                                              "the person's own.\vExit status: 2 after any error, else 0.",
                                       .children = INPUT_OPTIONS};
    job j = {.in = inputs_new()};
    argp_parse(&PARSER, argc, argv, 0, NULL, &j);
    if (!j.in.settings.finder) /* here the model that matters is the finder */
        j.in.settings.finder = j.in.settings.segmenter;
    j.in.settings.segmenter = NULL;
    if (limbus_engine_open(&j.in.settings, &j.engine)) {
        j.exit_status = report_error(NULL);
    } else if (j.camera) {
        catch_interruptions();
        report_one(&j, 0, LIMBUS_OK, NULL);
    } else {
        run_batch(&j.in, j.engine, look_at_one, report_one, &j);
    }
    limbus_engine_close(j.engine);
    inputs_free(&j.in);
    return j.exit_status;
}
