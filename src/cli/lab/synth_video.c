#include "cli/lab/synth_video.h"

#include "base/status.h"
#include "capture/video.h"
#include "cli/common/command.h"
#include "image/image.h"

static limbus_status write_frames(film *f, video *v, const limbus_image *image) {
    progress_bar bar = {0};
    puts("frame,right_x,right_y,left_x,left_y,iris_radius,blur,closure,blinks");
    for (int frame = 0; frame < f->script.frames; frame++) {
        const film_labels l = film_render(f, frame, image);
        TRY(video_write(v, image));
        printf("%d,%.2f,%.2f,%.2f,%.2f,%.2f,%.2f,%.2f,%d\n", frame, l.right.x, l.right.y, l.left.x, l.left.y,
               l.iris_radius, l.blur, l.closure, l.blinks);
        progress_show(&bar, frame + 1, f->script.frames, "");
    }
    return video_finish(v);
}

limbus_status write_film(film_script script, const char *path) {
    film f;
    video *v = NULL;
    limbus_image image = {0};
    limbus_status status = film_open(script, &f);
    if (!status)
        status = image_new(script.width, script.height, &image);
    if (!status)
        status = video_create(path, script.width, script.height, FILM_FRAME_RATE, &v);
    if (!status)
        status = write_frames(&f, v, &image);
    video_close(v);
    limbus_image_free(&image);
    film_close(&f);
    return status;
}
