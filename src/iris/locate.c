#include "iris/locate.h"

#include "iris/engine.h"

static const float LEAST_IRIS_RADIUS = 20; /* in the image's pixels: the finest scale of a search shows this */
static const float ZOOM_STEP = 3;
static const float BLOB_LEVEL = -1; /* a logit below even odds: a miss here is final, a false alarm is not */

typedef struct {
    limbus_circle circle;
    float peak;
} blob;

search search_start(const limbus_image *image) {
    const float scale = max_float((float)image->width / LOCATOR_WIDTH, (float)image->height / LOCATOR_HEIGHT);
    return (search){image->width, image->height, scale, 0};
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

int trace_outline(plane map, limbus_point inside, limbus_point points[BOUNDARY_POINTS]) {
    const float at_start = plane_sample(map, inside.x, inside.y);
    int count = 0;
    for (int ray = 0; ray < BOUNDARY_POINTS && at_start > 0; ray++) {
        const limbus_point step = boundary_direction(ray);
        float before = at_start;
        for (int steps = 1;; steps++) {
            const float x = inside.x + (float)steps * step.x, y = inside.y + (float)steps * step.y;
            if (x < 0 || y < 0 || x > (float)(map.width - 1) || y > (float)(map.height - 1))
                break;
            const float here = plane_sample(map, x, y);
            if (!(here > 0)) {
                const float back = clamp(here / (here - before), 0, 1);
                points[count++] = (limbus_point){x - back * step.x, y - back * step.y};
                break;
            }
            before = here;
        }
    }
    return count;
}

/* Visits the connected pixels from `seed`, and returns the circle of their centroid and area. */
static blob flood(blob_finder *f, const float *logits, int seed) {
    int count = 0, sum_x = 0, sum_y = 0;
    float peak = logits[seed];
    f->queue[count++] = (uint16_t)seed;
    f->unvisited[seed] = false;
    for (int done = 0; done < count; done++) {
        const int at = f->queue[done], x = at % LOCATOR_WIDTH, y = at / LOCATOR_WIDTH;
        const int next[] = {x > 0 ? at - 1 : at, x + 1 < LOCATOR_WIDTH ? at + 1 : at, y > 0 ? at - LOCATOR_WIDTH : at,
                            y + 1 < LOCATOR_HEIGHT ? at + LOCATOR_WIDTH : at};
        sum_x += x;
        sum_y += y;
        peak = max_float(peak, logits[at]);
        for (int i = 0; i < COUNT(next); i++)
            if (f->unvisited[next[i]]) {
                f->unvisited[next[i]] = false;
                f->queue[count++] = (uint16_t)next[i];
            }
    }
    return (blob){{(float)sum_x / (float)count, (float)sum_y / (float)count, sqrtf((float)count / PI)}, peak};
}

/* The outline tells the whole disc even where the view's edge cuts it, unless the blob is ragged. */
static limbus_circle refined(const float *logits, limbus_circle rough) {
    limbus_point points[BOUNDARY_POINTS];
    limbus_circle fitted;
    const plane map = {logits, LOCATOR_WIDTH, LOCATOR_HEIGHT, 1};
    const int count = trace_outline(map, (limbus_point){rough.x, rough.y}, points);
    return fit_circle(points, count, &fitted) && fitted.r > 0.8f * rough.r && fitted.r < 1.5f * rough.r ? fitted
                                                                                                        : rough;
}

int locate(limbus_workspace *workspace, const limbus_image *image, window view, limbus_circle *candidates) {
    const float *logits = run_on_window(workspace, ROLE_LOCATOR, image, view);
    blob_finder *finder = &workspace->blobs;
    for (int i = 0; i < COUNT(finder->unvisited); i++)
        finder->unvisited[i] = logits[i] > BLOB_LEVEL;
    blob best[MAX_CANDIDATES + 1];
    int count = 0;
    for (int i = 0; i < COUNT(finder->unvisited); i++) {
        if (!finder->unvisited[i])
            continue;
        const blob found = flood(finder, logits, i);
        if (found.circle.r < 2 || found.circle.r * view.scale < LEAST_IRIS_RADIUS / 2)
            continue;
        int place = count;
        for (; place > 0 && best[place - 1].peak < found.peak; place--)
            best[place] = best[place - 1];
        best[place] = found;
        count = min_int(count + 1, MAX_CANDIDATES);
    }
    for (int i = 0; i < count; i++)
        candidates[i] = circle_in_image(view, refined(logits, best[i].circle));
    return count;
}
