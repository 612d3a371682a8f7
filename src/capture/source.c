#include "capture/source.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/status.h"
#include "capture/video.h"
#include "image/image.h"

enum { EMPTY_FRAMES = 60, EMPTY_FRAME_RATE = 30 };

typedef struct {
    frame_source base;
    const char *name;
    video *video; /* NULL between two plays, and after a failure */
    bool is_file;
    double due, last_seconds; /* the latest frame's time on our clock, and on the file's */
    limbus_image empty;
    int empty_left;
} camera;

void keep_pace(double *due) {
    const double early = *due - seconds_now();
    if (early > 0)
        usleep((useconds_t)(1e6 * early));
    else if (early < -0.2)
        *due -= early;
}

/* A missing file must not be taken for a pipeline, whose error would only puzzle. */
static bool names_file(const char *name) {
    struct stat about;
    if (stat(name, &about) == 0)
        return S_ISREG(about.st_mode);
    return strchr(name, '.') && !strpbrk(name, "!=") && strncmp(name, "/dev/", strlen("/dev/")) != 0;
}

static limbus_status connect_to(camera *c) {
    c->last_seconds = 0;
    return c->is_file ? video_open_file(c->name, &c->video) : video_open_camera(c->name, &c->video);
}

static void disconnect(camera *c) {
    video_close(c->video);
    c->video = NULL;
}

static limbus_status play(camera *c, limbus_image *frame) {
    if (!c->video)
        TRY(connect_to(c));
    double seconds = 0;
    TRY(video_read(c->video, frame, &seconds));
    if (!c->is_file)
        return frame->pixels ? LIMBUS_OK : FAIL(LIMBUS_FILE_ERROR, "video: the camera's stream ended");
    if (!frame->pixels) {
        disconnect(c);
        c->empty_left = EMPTY_FRAMES;
        return LIMBUS_OK;
    }
    if (frame->width != c->empty.width || frame->height != c->empty.height) {
        limbus_image_free(&c->empty);
        TRY(image_new(frame->width, frame->height, &c->empty));
        memset(c->empty.pixels, EMPTY_SCENE_GREY, c->empty.stride * c->empty.height);
    }
    c->due += clamp((float)(seconds - c->last_seconds), 0, 1);
    c->last_seconds = seconds;
    keep_pace(&c->due);
    return LIMBUS_OK;
}

static limbus_status read_camera(frame_source *source, bool called, limbus_image *frame) {
    (void)called;
    camera *c = (camera *)source;
    const limbus_status status = c->empty_left ? LIMBUS_OK : play(c, frame);
    if (status)
        disconnect(c);
    if (c->empty_left) {
        c->empty_left--;
        c->due += 1.0 / EMPTY_FRAME_RATE;
        keep_pace(&c->due);
        *frame = c->empty;
    }
    return status;
}

static void close_camera(frame_source *source) {
    camera *c = (camera *)source;
    disconnect(c);
    limbus_image_free(&c->empty);
    free(c);
}

frame_source *camera_source(const char *name) {
    camera *c = malloc(sizeof *c);
    if (c)
        *c = (camera){.base = {read_camera, close_camera}, .name = name, .is_file = names_file(name)};
    return (frame_source *)c;
}
