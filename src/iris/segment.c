#include "iris/segment.h"

#include <string.h>

#include "base/status.h"
#include "image/sample.h"
#include "iris/engine.h"

enum { MAP_SIZE = SEGMENTER_SIDE * SEGMENTER_SIDE, MAX_CROPS = 3, STEPS_PER_LOGIT = 8 };

static const float RECROP_ERROR = 0.1f; /* of the radius: the segmenter is at its best on a crop this close */

static const float LEAST_CONFIDENCE = 0.9f;
static const float LEAST_OPEN_SHARE = 0.1f; /* of the disc that must be iris between the lids */

typedef struct {
    limbus_point centroid;
    float area;
} region;

/* Counted by column, so that the loop over the maps needs no sums across a vector. */
VECTORISED static void find_regions(const float *maps, region regions[MAP_COUNT]) {
    enum { ROW = SEGMENTER_SIDE * MAP_COUNT };
    int counts[ROW] = {0}, sums_y[ROW] = {0};
    for (int y = 0; y < SEGMENTER_SIDE; y++)
        for (int i = 0; i < ROW; i++) {
            const int inside = -(maps[y * ROW + i] > 0);
            counts[i] -= inside;
            sums_y[i] += inside & y;
        }
    for (int map = 0; map < MAP_COUNT; map++) {
        int area = 0, sum_x = 0, sum_y = 0;
        for (int x = 0; x < SEGMENTER_SIDE; x++) {
            area += counts[x * MAP_COUNT + map];
            sum_x += counts[x * MAP_COUNT + map] * x;
            sum_y += sums_y[x * MAP_COUNT + map];
        }
        const float count = (float)max_int(area, 1);
        regions[map] = (region){{(float)sum_x / count, (float)sum_y / count}, (float)area};
    }
}

static bool fit_boundary(const float *maps, const region *regions, int map, limbus_boundary *boundary) {
    limbus_point points[BOUNDARY_POINTS];
    const plane logits = {maps + map, SEGMENTER_SIDE, SEGMENTER_SIDE, MAP_COUNT};
    const int count = trace_outline(logits, regions[map].centroid, points);
    return count >= BOUNDARY_POINTS / 2 && (map == MAP_PUPIL ? fit_contour : fit_ellipse)(points, count, boundary);
}

/* The soft intersection over union of the limbus map and the ellipse fitted to it. On an iris the map is a crisp
 * ellipse; on anything else it is faint or ragged. */
VECTORISED static float confidence_in(const float *maps, const limbus_boundary *limbus) {
    const affine to_unit = affine_inverse(ellipse_of(limbus));
    const float radius = limbus->circle.r;
    float both[SEGMENTER_SIDE] = {0}, either[SEGMENTER_SIDE] = {0}, all_both = 0, all_either = 1;
    for (int row = 0; row < SEGMENTER_SIDE; row++) {
        const limbus_point start = affine_apply(to_unit, 0, (float)row);
        for (int column = 0; column < SEGMENTER_SIDE; column++) {
            const float u = start.x + to_unit.xx * (float)column, v = start.y + to_unit.yx * (float)column;
            const float in_ellipse = coverage((1 - u * u - v * v) * (radius / 2)); /* near the edge, a distance */
            const float in_map = probability_of(maps[(row * SEGMENTER_SIDE + column) * MAP_COUNT + MAP_LIMBUS]);
            both[column] += min_float(in_ellipse, in_map);
            either[column] += max_float(in_ellipse, in_map);
        }
    }
    for (int column = 0; column < SEGMENTER_SIDE; column++) {
        all_both += both[column];
        all_either += either[column];
    }
    return all_both / all_either;
}

VECTORISED static void keep_masks(const float *maps, window view, limbus_segmentation *s) {
    s->maps.left = view.left;
    s->maps.top = view.top;
    s->maps.scale = view.scale;
    int8_t *restrict between_lids = s->maps.between_lids, *restrict usable = s->maps.usable;
    for (int i = 0; i < MAP_SIZE; i++) {
        between_lids[i] = (int8_t)clamp(STEPS_PER_LOGIT * maps[i * MAP_COUNT + MAP_BETWEEN_LIDS], -127, 127);
        usable[i] = (int8_t)clamp(STEPS_PER_LOGIT * maps[i * MAP_COUNT + MAP_USABLE], -127, 127);
    }
}

static void move_to_image(window view, limbus_boundary *boundary) {
    boundary->circle = circle_in_image(view, boundary->circle);
    for (limbus_point *p = boundary->points; p < boundary->points + BOUNDARY_POINTS; p++)
        *p = (limbus_point){view.left + p->x * view.scale, view.top + p->y * view.scale};
}

static bool is_plausible(const region *regions, const limbus_segmentation *s) {
    const limbus_circle pupil = s->pupil.circle, iris = s->iris.circle;
    return s->confidence >= LEAST_CONFIDENCE && pupil.r > 0.08f * iris.r &&
           length(pupil.x - iris.x, pupil.y - iris.y) + pupil.r < 0.97f * iris.r &&
           regions[MAP_BETWEEN_LIDS].area > LEAST_OPEN_SHARE * PI * square(iris.r);
}

bool segment_near(limbus_workspace *workspace, const limbus_image *image, limbus_circle guess, limbus_segmentation *s) {
    s->eye = (limbus_eye){0};
    if (guess.r < 0.7f * LEAST_SEGMENTED_RADIUS)
        return false;
    for (int crops = 1;; crops++) {
        const window view =
            window_centred(guess.x, guess.y, guess.r / SEGMENTER_RADIUS, SEGMENTER_SIDE, SEGMENTER_SIDE);
        const float *maps = run_on_window(workspace, ROLE_SEGMENTER, image, view);
        region regions[MAP_COUNT];
        find_regions(maps, regions);
        if (!fit_boundary(maps, regions, MAP_LIMBUS, &s->iris))
            return false;
        const limbus_circle found = circle_in_image(view, s->iris.circle);
        const float error = max_float(length(found.x - guess.x, found.y - guess.y), fabsf(found.r - guess.r)) / found.r;
        if (found.r < LEAST_SEGMENTED_RADIUS)
            return false;
        if (error > RECROP_ERROR && crops < MAX_CROPS) {
            guess = found;
            continue;
        }
        s->confidence = confidence_in(maps, &s->iris);
        if (error > 2 * RECROP_ERROR || !fit_boundary(maps, regions, MAP_PUPIL, &s->pupil) || !is_plausible(regions, s))
            return false;
        keep_masks(maps, view, s);
        move_to_image(view, &s->pupil);
        move_to_image(view, &s->iris);
        return true;
    }
}

static bool in_range(float value, float least) {
    return value >= least && value <= 4 * LIMBUS_MAX_IMAGE_SIDE;
}

limbus_status segmentation_check(const limbus_segmentation *s) {
    const float lowest = -4 * LIMBUS_MAX_IMAGE_SIDE;
    if (s && in_range(s->maps.scale, 0.01f) && in_range(s->maps.left, lowest) && in_range(s->maps.top, lowest) &&
        in_range(s->iris.circle.r, 1) && in_range(s->iris.circle.x, lowest) && in_range(s->iris.circle.y, lowest))
        return LIMBUS_OK;
    return FAIL(LIMBUS_BAD_ARGUMENT, "the segmentation does not come from a successful limbus_segment");
}

VECTORISED void map_at_points(const limbus_segmentation *s, const int8_t *map, float *restrict x, float *restrict y,
                              int count, float *values) {
    const float left = s->maps.left, top = s->maps.top, inverse = 1 / s->maps.scale;
    for (int i = 0; i < count; i++) {
        x[i] = (x[i] - left) * inverse;
        y[i] = (y[i] - top) * inverse;
    }
    sample_bytes(map, SEGMENTER_SIDE, x, y, count, values);
}

/* Where the two maps disagree, the lids' must be fairly sure to win. */
VECTORISED static void draw_run(const limbus_segmentation *s, int first, int row, int count, uint8_t *restrict pixels) {
    float x[MOST_SAMPLES], y[MOST_SAMPLES], between_lids[MOST_SAMPLES], usable[MOST_SAMPLES];
    for (int i = 0; i < count; i++) {
        x[i] = (float)(first + i);
        y[i] = (float)row;
    }
    map_at_points(s, s->maps.between_lids, x, y, count, between_lids);
    sample_bytes(s->maps.usable, SEGMENTER_SIDE, x, y, count, usable);
    for (int i = 0; i < count; i++) {
        const uint8_t otherwise = between_lids[i] > 0 ? LIMBUS_MASK_COVERED : pixels[i];
        pixels[i] = ((between_lids[i] > -STEPS_PER_LOGIT) & (usable[i] > 0)) ? LIMBUS_MASK_USABLE : otherwise;
    }
}

static void draw_iris(const limbus_segmentation *s, const limbus_image *mask) {
    const float extent = s->maps.scale * (SEGMENTER_SIDE - 1);
    const int first = max_int((int)ceilf(s->maps.left), 0), end = min_int((int)(s->maps.left + extent), mask->width);
    for (int y = max_int((int)ceilf(s->maps.top), 0); y < min_int((int)(s->maps.top + extent), mask->height); y++)
        for (int x = first; x < end; x += MOST_SAMPLES)
            draw_run(s, x, y, min_int(end - x, MOST_SAMPLES), image_row(mask, y) + x);
}

limbus_status limbus_draw_mask(const limbus_irises *found, const limbus_image *mask) {
    if (!found || found->count < 0 || found->count > COUNT(found->irises))
        return FAIL_PLAIN(LIMBUS_BAD_ARGUMENT);
    TRY(image_check(mask));
    for (int y = 0; y < mask->height; y++)
        memset(image_row(mask, y), 0, mask->width);
    for (int i = 0; i < found->count; i++) {
        TRY(segmentation_check(&found->irises[i]));
        draw_iris(&found->irises[i], mask);
    }
    return LIMBUS_OK;
}
