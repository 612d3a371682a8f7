/* run-frame IMAGE COUNT makes the image's templates COUNT times, and prints how many eyes it has: the work that
 * boards.py counts. run-frame IMAGE instead writes a rendered face there, in 1920x1080. */
#include <stdio.h>
#include <stdlib.h>

#include "base/status.h"
#include "image/image.h"
#include "synth/film.h"

static limbus_status render(const char *path, limbus_image *image) {
    TRY(image_new(1920, 1080, image));
    film f;
    const limbus_status status =
        film_open((film_script){.width = 1920, .height = 1080, .frames = 100, .person = 1}, &f);
    if (!status)
        film_render(&f, f.sharpest_frame, image);
    film_close(&f);
    return status ? status : image_write_png(image, path);
}

static limbus_status repeat(const char *path, long count, limbus_image *image) {
    limbus_engine *engine;
    limbus_workspace *workspace = NULL;
    limbus_sample sample = {0};
    TRY(limbus_image_read(path, image));
    TRY(limbus_engine_open(NULL, &engine));
    limbus_status status = limbus_workspace_open(engine, &workspace);
    for (long i = 0; !status && i < count; i++)
        status = limbus_make_sample(workspace, image, &sample);
    printf("%d\n", sample.count);
    limbus_workspace_close(workspace);
    limbus_engine_close(engine);
    return status;
}

int main(int argc, char **argv) {
    limbus_image image = {0};
    const limbus_status status = argc == 2   ? render(argv[1], &image)
                                 : argc == 3 ? repeat(argv[1], strtol(argv[2], NULL, 10), &image)
                                             : FAIL(LIMBUS_BAD_ARGUMENT, "usage: run-frame IMAGE [COUNT]");
    if (status)
        fprintf(stderr, "%s\n", limbus_last_error());
    limbus_image_free(&image);
    return status ? EXIT_FAILURE : EXIT_SUCCESS;
}
