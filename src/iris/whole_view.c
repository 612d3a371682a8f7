#include "iris/whole_view.h"

#include <string.h>

#include "base/status.h"
#include "iris/engine.h"
#include "iris/segment.h"

enum { STEPS_PER_LOGIT = 8, SURELY_NOT = -16 /* a logit */ };

/* A ring this clean is an iris. One that is less so needs the locator to see an iris there too. */
static const float SURE_CONFIDENCE = 0.93f, LEAST_CONFIDENCE = 0.5f;

static bool is_side(int side) {
    return side >= WHOLE_VIEW_LEAST_SIDE && side <= WHOLE_VIEW_MAX_SIDE;
}

limbus_status check_whole_view(model_role role, const char *name, const nn_graph *graph) {
    const nn_shape in = graph->nodes[0].shape, out = nn_output_shape(graph);
    const bool has_classes = role == ROLE_SEGMENTER && out.channels == CLASS_COUNT;
    if ((in.channels == 1 || in.channels == 3) && (out.channels <= 2 || has_classes) && is_side(in.width) &&
        is_side(in.height) && is_side(out.width) && in.width * out.height == in.height * out.width)
        return LIMBUS_OK;
    return FAIL(LIMBUS_BAD_MODEL,
                "%s takes %dx%dx%d and gives %dx%dx%d, so it cannot be the %s, which takes 1 or 3 channels of %d to %d "
                "pixels a side, and gives %s maps of the same aspect ratio",
                name, in.channels, in.height, in.width, out.channels, out.height, out.width, role_name(role),
                WHOLE_VIEW_LEAST_SIDE, WHOLE_VIEW_MAX_SIDE, role == ROLE_SEGMENTER ? "1, 2 or 4" : "1 or 2");
}

/* A network's output, and where it lies on the image. */
typedef struct {
    const float *logits;
    int maps;
    window view;
    const limbus_image *image;
} prediction;

static prediction predict(limbus_workspace *workspace, model_role role, const limbus_image *image, window view) {
    const nn_shape out = workspace->engine->plans[role].output;
    const limbus_circle middle =
        circle_in_image(view, (limbus_circle){(float)(view.width - 1) / 2, (float)(view.height - 1) / 2, 0});
    const float scale = view.scale * (float)view.width / (float)out.width;
    return (prediction){run_on_window(workspace, role, image, view), out.channels,
                        window_centred(middle.x, middle.y, scale, out.width, out.height), image};
}

static bool is_within(float x, float y, int width, int height, float slack) {
    return x > -slack && y > -slack && x < (float)(width - 1) + slack && y < (float)(height - 1) + slack;
}

/* By how much one class beats the best of the others, at a cell of `grid`. A lone map is its own margin. */
static float margin_at(const prediction *p, int class, window grid, int cell) {
    const int column = cell % grid.width, row = cell / grid.width;
    const float x = grid.left + (float)column * grid.scale, y = grid.top + (float)row * grid.scale;
    const float u = (x - p->view.left) / p->view.scale, v = (y - p->view.top) / p->view.scale;
    if (!is_within(x, y, p->image->width, p->image->height, grid.scale) ||
        !is_within(u, v, p->view.width, p->view.height, 0.5f + grid.scale / p->view.scale))
        return SURELY_NOT;
    float own = 0, rival = p->maps == 1 ? 0 : -INFINITY;
    for (int map = 0; map < p->maps; map++) {
        const float logit = plane_sample((plane){p->logits + map, p->view.width, p->view.height, p->maps}, u, v);
        if (map == class)
            own = logit;
        else
            rival = max_float(rival, logit);
    }
    return own - rival;
}

static void sample_class(const prediction *p, int class, window grid, int8_t map[GRID_CELLS]) {
    for (int cell = 0; cell < GRID_CELLS; cell++)
        map[cell] = (int8_t)floor_int(clamp(STEPS_PER_LOGIT * margin_at(p, class, grid, cell), -127, 127) + 0.5f);
}

/* The square grid that holds a box of a window's pixels, enlarged by `room`. */
static window grid_over(window view, pixel_box box, float room) {
    const limbus_circle c =
        circle_in_image(view, (limbus_circle){(float)(box.x0 + box.x1 - 1) / 2, (float)(box.y0 + box.y1 - 1) / 2,
                                              (float)max_int(box.x1 - box.x0, box.y1 - box.y0) + 2});
    return window_centred(c.x, c.y, room * c.r / GRID_SIDE, GRID_SIDE, GRID_SIDE);
}

/* Keeps the mask about the largest marked region, as finely as the maps allow, and finds its circles. */
static bool read_mask(limbus_workspace *workspace, const prediction *p, limbus_segmentation *s) {
    const int iris = p->maps == CLASS_COUNT ? CLASS_IRIS : p->maps - 1;
    const window whole = grid_over(p->view, (pixel_box){0, 0, p->view.width, p->view.height}, 1);
    for (int cell = 0; cell < GRID_CELLS; cell++)
        workspace->regions.marks[cell] = margin_at(p, iris, whole, cell) > 0;
    const pixel_box bounds = keep_main_region(&workspace->regions, true);
    if (bounds.x1 <= bounds.x0)
        return false;
    const window grid = grid_over(whole, bounds, 1.08f);
    s->maps.left = grid.left;
    s->maps.top = grid.top;
    s->maps.scale = grid.scale;
    sample_class(p, iris, grid, s->maps.between_lids);
    int8_t *pupil = p->maps == CLASS_COUNT ? s->maps.usable : NULL; /* borrowed, until the copy below */
    if (pupil)
        sample_class(p, CLASS_PUPIL, grid, pupil);
    const bool found = find_circles(workspace->engine->circles, &workspace->regions, p->image, pupil, s);
    memcpy(s->maps.usable, s->maps.between_lids, sizeof s->maps.usable);
    return found;
}

/* The soft intersection over union of the mask and the ring between its circles. Lids may hide the ring's top and
 * bottom at no cost. */
static float confidence_in(const limbus_segmentation *s, const limbus_image *image) {
    const limbus_circle iris = s->iris.circle, pupil = s->pupil.circle;
    float both = 0, either = 1;
    for (int row = 0; row < GRID_SIDE; row++)
        for (int column = 0; column < GRID_SIDE; column++) {
            const float x = s->maps.left + (float)column * s->maps.scale, y = s->maps.top + (float)row * s->maps.scale;
            const float depth =
                min_float(iris.r - length(x - iris.x, y - iris.y), length(x - pupil.x, y - pupil.y) - pupil.r);
            const float in_ring = coverage(depth / s->maps.scale);
            const float in_mask =
                probability_of((float)s->maps.between_lids[row * GRID_SIDE + column] / STEPS_PER_LOGIT);
            const bool should_show =
                fabsf(y - iris.y) < 0.4f * iris.r && is_within(x, y, image->width, image->height, 0);
            both += min_float(in_ring, in_mask);
            either += should_show ? max_float(in_ring, in_mask) : in_mask;
        }
    return both / either;
}

static bool locator_agrees(limbus_workspace *workspace, const limbus_image *image, limbus_circle iris) {
    blob seen[MAX_BLOBS];
    const int count = locate(workspace, image, view_about(iris, (nn_shape){LOCATOR_HEIGHT, LOCATOR_WIDTH, 1}), seen);
    for (const blob *b = seen; b < seen + count; b++)
        if (b->peak > 2 &&
            length(b->circle.x - iris.x, b->circle.y - iris.y) + fabsf(b->circle.r - iris.r) < 0.4f * iris.r)
            return true;
    return false;
}

static bool segment_view(limbus_workspace *workspace, const limbus_image *image, window view, limbus_segmentation *s) {
    const prediction p = predict(workspace, ROLE_SEGMENTER, image, view);
    s->eye = (limbus_eye){0};
    if (!read_mask(workspace, &p, s))
        return false;
    s->confidence = confidence_in(s, image);
    return s->confidence >= SURE_CONFIDENCE ||
           (s->confidence >= LEAST_CONFIDENCE && locator_agrees(workspace, image, s->iris.circle));
}

window view_about(limbus_circle iris, nn_shape input) {
    const float radius = WHOLE_VIEW_USUAL_RADIUS * (float)min_int(input.width, input.height);
    return window_centred(iris.x, iris.y, iris.r / radius, input.width, input.height);
}

bool segment_whole_near(limbus_workspace *workspace, const limbus_image *image, limbus_circle guess,
                        limbus_segmentation *s) {
    return guess.r >= 0.7f * LEAST_SEGMENTED_RADIUS &&
           segment_view(workspace, image, view_about(guess, workspace->engine->plans[ROLE_SEGMENTER].input), s);
}

bool segment_whole(limbus_workspace *workspace, const limbus_image *image, limbus_segmentation *s) {
    const nn_shape input = workspace->engine->plans[ROLE_SEGMENTER].input;
    const window view = window_fitting(image, input.width, input.height);
    if (!segment_view(workspace, image, view, s))
        return false;
    const float share = s->iris.circle.r / (view.scale * (float)min_int(input.width, input.height));
    return (share >= WHOLE_VIEW_LEAST_RADIUS && share <= WHOLE_VIEW_MOST_RADIUS) ||
           segment_whole_near(workspace, image, s->iris.circle, s);
}

const float *mark_eye_discs(limbus_workspace *workspace, const limbus_image *image, window grid) {
    const nn_shape input = workspace->engine->plans[ROLE_FINDER].input;
    const prediction p = predict(workspace, ROLE_FINDER, image, window_fitting(image, input.width, input.height));
    for (int cell = 0; cell < COUNT(workspace->eye_discs); cell++)
        workspace->eye_discs[cell] = clamp(margin_at(&p, p.maps - 1, grid, cell), SURELY_NOT, -SURELY_NOT);
    return workspace->eye_discs;
}
