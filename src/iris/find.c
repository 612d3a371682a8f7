#include "iris/find.h"

#include "base/status.h"
#include "iris/engine.h"
#include "iris/whole_view.h"

/* Logits of a disc's peak. An iris in it vouches for a faint disc. Shut eyes must convince by themselves, and a lone
 * one the most; real faces score 14 or more. */
static const float LEAST_PEAK = 1, SHUT_PAIR_PEAK = 6.5f, SHUT_LONE_PEAK = 9.5f;
static const float LOCATOR_RADIUS = 13; /* the size at which the locator is shown an iris, in its own pixels */
static const float OPEN_PEAK = 1.5f;    /* the locator's logit that makes an eye open */

static bool is_pair(blob right, blob left) {
    const float dx = left.circle.x - right.circle.x, dy = left.circle.y - right.circle.y;
    const float disc = EYE_DISC_RADIUS * length(dx, dy), larger = max_float(left.circle.r, right.circle.r);
    return min_float(left.peak, right.peak) > LEAST_PEAK && dx > fabsf(dy) && larger > 0.6f * disc &&
           larger < 1.5f * disc;
}

static limbus_eye eye_of(window view, blob disc, limbus_side side) {
    const limbus_circle c = circle_in_image(view, disc.circle);
    return (limbus_eye){side, c.x, c.y, c.r / EYE_DISC_RADIUS, false};
}

static void measure_span(limbus_eyes *found) {
    limbus_eye *eyes = found->eyes;
    if (found->count == 2)
        eyes[0].span = eyes[1].span = length(eyes[1].x - eyes[0].x, eyes[1].y - eyes[0].y);
}

/* The largest pair, which is the nearest person's; or else the surest lone eye. Returns the lower of their peaks. */
static float choose_eyes(window view, blob discs[FINDER_MAPS][MAX_BLOBS], const int *counts, limbus_eyes *found) {
    float size = 0, peak = LEAST_PEAK;
    *found = (limbus_eyes){0};
    for (int r = 0; r < counts[MAP_RIGHT_EYE]; r++)
        for (int l = 0; l < counts[MAP_LEFT_EYE]; l++) {
            const blob right = discs[MAP_RIGHT_EYE][r], left = discs[MAP_LEFT_EYE][l];
            if (is_pair(right, left) && right.circle.r + left.circle.r > size) {
                size = right.circle.r + left.circle.r;
                peak = min_float(right.peak, left.peak);
                *found = (limbus_eyes){2, {eye_of(view, right, LIMBUS_RIGHT), eye_of(view, left, LIMBUS_LEFT)}};
            }
        }
    measure_span(found);
    for (int map = 0; found->count < 2 && map < FINDER_MAPS; map++)
        if (counts[map] && discs[map][0].peak > peak) {
            peak = discs[map][0].peak;
            *found = (limbus_eyes){1, {eye_of(view, discs[map][0], map == MAP_LEFT_EYE ? LIMBUS_LEFT : LIMBUS_RIGHT)}};
        }
    return peak;
}

/* The finder marks shut eyes too, and the locator only irises that show: between them they tell which it is. */
static void look_closer(limbus_workspace *workspace, const limbus_image *image, limbus_eye *eye, bool lone,
                        limbus_circle *iris) {
    const float expected = IRIS_RADIUS_PER_SPAN * eye->span;
    const window view =
        window_centred(eye->x, eye->y, max_float(expected / LOCATOR_RADIUS, 0.7f), LOCATOR_WIDTH, LOCATOR_HEIGHT);
    blob candidates[MAX_BLOBS];
    const int count = locate(workspace, image, view, candidates);
    for (int i = 0; i < count; i++) {
        *iris = candidates[i].circle;
        const float size = iris->r / expected; /* the frame cuts a close-up's disc, so that it seems small */
        if (candidates[i].peak > OPEN_PEAK && size > 0.55f && size < (lone ? 3 : 1.7f) &&
            length(iris->x - eye->x, iris->y - eye->y) < 1.2f * max_float(iris->r, expected)) {
            *eye = (limbus_eye){eye->side, iris->x, iris->y, iris->r / IRIS_RADIUS_PER_SPAN, true};
            return;
        }
    }
}

/* A whole-view finder marks both eyes alike, so any of its discs may be either. */
static void find_discs(limbus_workspace *workspace, const limbus_image *image, window view,
                       blob discs[FINDER_MAPS][MAX_BLOBS], int counts[FINDER_MAPS]) {
    const bool whole_view = workspace->engine->whole_view[ROLE_FINDER];
    const float *maps =
        whole_view ? mark_eye_discs(workspace, image, view) : run_on_window(workspace, ROLE_FINDER, image, view);
    for (int map = 0; map < FINDER_MAPS; map++) {
        const plane logits = {whole_view ? maps : maps + map, FINDER_WIDTH, FINDER_HEIGHT,
                              whole_view ? 1 : FINDER_MAPS};
        counts[map] = find_blobs(&workspace->blobs, logits, 1.2f, discs[map]);
    }
}

void find_eyes(limbus_workspace *workspace, const limbus_image *image, limbus_eyes *found, limbus_circle irises[2]) {
    const window view = window_fitting(image, FINDER_WIDTH, FINDER_HEIGHT);
    blob discs[FINDER_MAPS][MAX_BLOBS];
    int counts[FINDER_MAPS];
    find_discs(workspace, image, view, discs, counts);
    const float peak = choose_eyes(view, discs, counts, found);
    for (int i = 0; i < found->count; i++) {
        limbus_eye *eye = &found->eyes[i];
        const limbus_eye disc = *eye;
        look_closer(workspace, image, eye, found->count == 1, &irises[i]);
        if (!workspace->engine->whole_view[ROLE_FINDER])
            continue;
        eye->x = disc.x; /* as in the paper: the disc's centroid */
        eye->y = disc.y;
        if (found->count == 1) /* the unseen eye is beyond the nearer edge */
            eye->side = disc.x < (float)image->width / 2 ? LIMBUS_LEFT : LIMBUS_RIGHT;
    }
    measure_span(found);
    /* A whole-view finder's logits have no known scale, so it takes a pair to convince. */
    const float lone_peak = workspace->engine->whole_view[ROLE_FINDER] ? INFINITY : SHUT_LONE_PEAK;
    if (!found->eyes[0].open && !found->eyes[1].open && peak < (found->count == 2 ? SHUT_PAIR_PEAK : lone_peak))
        *found = (limbus_eyes){0};
}

limbus_status limbus_find_eyes(limbus_workspace *workspace, const limbus_image *image, limbus_eyes *eyes) {
    if (!workspace || !eyes)
        return FAIL_PLAIN(LIMBUS_BAD_ARGUMENT);
    *eyes = (limbus_eyes){0};
    TRY(image_check(image));
    limbus_circle irises[2];
    find_eyes(workspace, image, eyes, irises);
    return gpu_outcome(&workspace->gpu, LIMBUS_OK);
}

pixel_box eye_box(const limbus_image *image, const limbus_eye *eye) {
    const float across = 0.22f * eye->span, down = 0.165f * eye->span;
    const int x0 = (int)clamp(eye->x + 1 - across, 0, (float)(image->width - 1));
    const int y0 = (int)clamp(eye->y + 1 - down, 0, (float)(image->height - 1));
    return (pixel_box){x0, y0, (int)clamp(eye->x + 1 + across, (float)(x0 + 1), (float)image->width),
                       (int)clamp(eye->y + 1 + down, (float)(y0 + 1), (float)image->height)};
}

limbus_image limbus_eye_crop(const limbus_image *image, const limbus_eye *eye) {
    if (!eye || image_check(image) != LIMBUS_OK)
        return (limbus_image){0};
    const pixel_box box = eye_box(image, eye);
    return (limbus_image){image_row(image, box.y0) + box.x0, box.x1 - box.x0, box.y1 - box.y0, image->stride};
}
