#include "iris/locate.h"

#include "iris/engine.h"

static const float LEAST_IRIS_RADIUS = 20; /* in the image's pixels: the finest scale of a search shows this */
static const float ZOOM_STEP = 3;

search search_start(const limbus_image *image) {
    return (search){image->width, image->height, window_fitting(image, LOCATOR_WIDTH, LOCATOR_HEIGHT).scale, 0};
}

/* Tiles overlap by the diameter of the largest iris that the scale before was too coarse for. */
static int tiles_along(int pixels, int tile_size, float scale) {
    const float step = (float)tile_size - 2 * ZOOM_STEP * LOCATOR_LEAST_RADIUS;
    return 1 + max_int((int)ceilf(((float)pixels / scale - (float)tile_size - 0.01f) / step), 0);
}

static float tile_centre(int index, int count, int pixels, float extent) {
    const float middle = (float)(pixels - 1) / 2;
    return count == 1 ? middle : middle + ((float)pixels - extent) * ((float)index / (float)(count - 1) - 0.5f);
}

bool search_next(search *s, window *view) {
    const float finest = LEAST_IRIS_RADIUS / LOCATOR_LEAST_RADIUS;
    if (s->tile == tiles_along(s->width, LOCATOR_WIDTH, s->scale) * tiles_along(s->height, LOCATOR_HEIGHT, s->scale)) {
        if (s->scale <= finest)
            return false;
        s->scale = max_float(s->scale / ZOOM_STEP, 0.75f * finest);
        s->tile = 0;
    }
    const int across = tiles_along(s->width, LOCATOR_WIDTH, s->scale);
    const int down = tiles_along(s->height, LOCATOR_HEIGHT, s->scale);
    *view = window_centred(tile_centre(s->tile % across, across, s->width, LOCATOR_WIDTH * s->scale),
                           tile_centre(s->tile / across, down, s->height, LOCATOR_HEIGHT * s->scale), s->scale,
                           LOCATOR_WIDTH, LOCATOR_HEIGHT);
    s->tile++;
    return true;
}

/* The outline tells the whole disc even where the view's edge cuts it, unless the blob is ragged. */
static limbus_circle refined(plane map, limbus_circle rough) {
    limbus_point points[BOUNDARY_POINTS];
    limbus_circle fitted;
    const int count = trace_outline(map, (limbus_point){rough.x, rough.y}, points);
    return fit_circle(points, count, &fitted) && fitted.r > 0.8f * rough.r && fitted.r < 1.5f * rough.r ? fitted
                                                                                                        : rough;
}

int locate(limbus_workspace *workspace, const limbus_image *image, window view, blob candidates[MAX_BLOBS]) {
    const plane map = {run_on_window(workspace, ROLE_LOCATOR, image, view), LOCATOR_WIDTH, LOCATOR_HEIGHT, 1};
    const int count = find_blobs(&workspace->blobs, map, 2, candidates);
    for (int i = 0; i < count; i++)
        candidates[i].circle = circle_in_image(view, refined(map, candidates[i].circle));
    return count;
}
