/* Where a station's frames come from. */
#pragma once

#include "limbus/limbus.h"

typedef struct frame_source frame_source;

struct frame_source {
    /* Waits for the next frame, which is valid until the next call. After a failure, the next call tries afresh.
     * `called` is true while an attendant waits for somebody to step up; only rendered people heed it. */
    limbus_status (*read)(frame_source *source, bool called, limbus_image *frame);
    void (*close)(frame_source *source);
};

/* `name` is a camera, as for video_open_camera, or a video file. A file plays at its own speed, again and again, with
 * an empty scene in between. The name must outlive the source. Returns NULL without memory. */
frame_source *camera_source(const char *name);

enum { EMPTY_SCENE_GREY = 20 };

/* Sleeps until `*due`, on the clock of seconds_now. If that is long past, it moves `*due` to the present, so that a
 * source that was held up does not race. */
void keep_pace(double *due);
