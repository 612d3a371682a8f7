#include "iris/irises.h"

#include "base/status.h"
#include "iris/engine.h"
#include "iris/find.h"
#include "iris/segment.h"
#include "iris/whole_view.h"

static float usable_pixels(const limbus_segmentation *s) {
    int count = 0;
    for (int i = 0; i < COUNT(s->maps.usable); i++)
        count += s->maps.usable[i] > 0;
    return (float)count * square(s->maps.scale);
}

static bool segment_guess(limbus_workspace *workspace, const limbus_image *image, limbus_circle guess,
                          limbus_segmentation *s) {
    const limbus_engine *engine = workspace->engine;
    if (engine->whole_view[ROLE_SEGMENTER])
        return segment_whole_near(workspace, image, guess, s);
    return segment_near(workspace, image, guess, s) &&
           (!engine->circles || find_circles(engine->circles, &workspace->regions, image, NULL, s));
}

/* There is no room beside the iris for the other eye, even a child's. */
static bool is_close_up(const limbus_image *image, limbus_circle iris) {
    return max_float(iris.x, (float)image->width - iris.x) < 8 * iris.r;
}

limbus_status segment_eyes(limbus_workspace *workspace, const limbus_image *image, const limbus_eyes *eyes,
                           const limbus_circle guesses[2], limbus_irises *found) {
    found->count = 0;
    limbus_status advice = eyes->count ? LIMBUS_OPEN_EYES : LIMBUS_NO_IRIS;
    for (int i = 0; i < eyes->count; i++) {
        const bool too_small = IRIS_RADIUS_PER_SPAN * eyes->eyes[i].span < 1.3f * LEAST_SEGMENTED_RADIUS;
        if (eyes->eyes[i].open && segment_guess(workspace, image, guesses[i], &found->irises[found->count]))
            found->irises[found->count++].eye = eyes->eyes[i];
        else if (too_small || eyes->eyes[i].open)
            advice = too_small ? LIMBUS_COME_CLOSER : LIMBUS_NO_IRIS;
    }
    if (found->count == 2 && usable_pixels(&found->irises[1]) > usable_pixels(&found->irises[0])) {
        const limbus_segmentation better = found->irises[1];
        found->irises[1] = found->irises[0];
        found->irises[0] = better;
    }
    return found->count ? LIMBUS_OK : advice;
}

static bool segment_first(limbus_workspace *workspace, const limbus_image *image, const blob *candidates, int count,
                          limbus_irises *found) {
    for (int i = 0; i < count && !found->count; i++)
        found->count = segment_guess(workspace, image, candidates[i].circle, &found->irises[0]);
    return found->count;
}

static limbus_status segment_image(limbus_workspace *workspace, const limbus_image *image, limbus_irises *found) {
    found->count = 0;
    TRY(image_check(image));
    if ((float)min_int(image->width, image->height) < 2 * LEAST_SEGMENTED_RADIUS)
        return FAIL(LIMBUS_NO_IRIS, "no iris found: an image of %d x %d is too small to hold one", image->width,
                    image->height);
    limbus_eyes eyes;
    limbus_circle guesses[2];
    const bool widescreen = 3 * image->width > 5 * image->height;
    if (widescreen) { /* most likely a face, and two irises settle it */
        find_eyes(workspace, image, &eyes, guesses);
        if (eyes.eyes[0].open && eyes.eyes[1].open && !segment_eyes(workspace, image, &eyes, guesses, found) &&
            found->count == 2)
            return LIMBUS_OK;
        found->count = 0;
    }
    if (workspace->engine->whole_view[ROLE_SEGMENTER] && segment_whole(workspace, image, &found->irises[0]) &&
        is_close_up(image, found->irises[0].iris.circle)) {
        found->count = 1;
        return LIMBUS_OK;
    }
    search s = search_start(image);
    window view;
    search_next(&s, &view);
    blob candidates[MAX_BLOBS];
    int count = locate(workspace, image, view, candidates);

    const bool close_up = count && is_close_up(image, candidates[0].circle); /* the usual case, and the quickest */
    if (close_up && segment_first(workspace, image, candidates, count, found))
        return LIMBUS_OK;

    if (!widescreen)
        find_eyes(workspace, image, &eyes, guesses);
    const limbus_status advice = segment_eyes(workspace, image, &eyes, guesses, found);
    if (found->count || (!close_up && segment_first(workspace, image, candidates, count, found)))
        return LIMBUS_OK;
    while (eyes.count < 2 && search_next(&s, &view)) {
        count = locate(workspace, image, view, candidates);
        if (segment_first(workspace, image, candidates, count, found))
            return LIMBUS_OK;
    }
    return advice == LIMBUS_NO_IRIS ? FAIL_PLAIN(advice)
                                    : FAIL(advice, "no iris found: %s", limbus_status_message(advice));
}

limbus_status limbus_segment(limbus_workspace *workspace, const limbus_image *image, limbus_irises *found) {
    if (!workspace || !found)
        return FAIL_PLAIN(LIMBUS_BAD_ARGUMENT);
    return gpu_outcome(&workspace->gpu, segment_image(workspace, image, found));
}
