/* The overall score, and the advice. Neither looks at the pupil's contrast or shape, which a cataract spoils. */
#include "base/status.h"
#include "iris/engine.h"
#include "iris/metrics.h"
#include "iris/segment.h"
#include "iris/texture.h"

static const float LEAST_USABLE_AREA = 40, LEAST_SHARPNESS = 0.27f, LEAST_PATTERN_TO_NOISE = 1.4f;
static const float LEAST_ROUNDNESS = 0.84f; /* of the limbus: a gaze about 30 degrees aside */
static const float DARK_IRIS = 20;          /* grey level */

static float roundness_of(const limbus_boundary *limbus) {
    const affine ellipse = ellipse_of(limbus);
    const float size = (ellipse.xx + ellipse.yy) / 2, stretch = length((ellipse.xx - ellipse.yy) / 2, ellipse.xy);
    return (size - stretch) / (size + stretch);
}

/* How many deviations above chance two images of this quality would score, as 100 z / (z + 10). The powers are from
 * a regression on the training eyes, degraded; past each cap, more did not help. */
static float overall_score(const limbus_quality *q, texture t) {
    const float expected = 0.008f * powf(q->usable_area, 0.92f) * powf(min_float(t.sharpness, 0.5f), 0.64f) *
                           powf(min_float(t.pattern_to_noise, 3), 0.74f) * powf(min_float(q->iris_radius, 90), 0.88f);
    return 100 * expected / (expected + 10);
}

/* The first fault that applies, in the order in which a person should mend them. */
static limbus_status advise(const limbus_engine *engine, const limbus_image *image, const limbus_segmentation *s,
                            const limbus_quality *q, texture t, float iris_grey) {
    const limbus_circle iris = s->iris.circle;
    const float to_edge =
        min_float(min_float(iris.x, (float)image->width - iris.x), min_float(iris.y, (float)image->height - iris.y));
    if (iris.r < engine->least_iris_radius)
        return LIMBUS_COME_CLOSER;
    if (to_edge < 0.6f * iris.r)
        return 2.2f * iris.r > (float)min_int(image->width, image->height) ? LIMBUS_MOVE_BACK : LIMBUS_LOOK_AT_CAMERA;
    if (q->usable_area < LEAST_USABLE_AREA)
        return LIMBUS_OPEN_EYES;
    if (roundness_of(&s->iris) < LEAST_ROUNDNESS)
        return LIMBUS_LOOK_AT_CAMERA;
    if (iris_grey < DARK_IRIS && t.pattern < 3)
        return LIMBUS_MORE_LIGHT;
    if (t.sharpness < LEAST_SHARPNESS)
        return LIMBUS_HOLD_STILL;
    return t.pattern_to_noise < LEAST_PATTERN_TO_NOISE || !shows_pattern(t) ? LIMBUS_MORE_LIGHT : LIMBUS_OK;
}

limbus_status limbus_assess(limbus_workspace *workspace, const limbus_image *image,
                            const limbus_segmentation *segmentation, limbus_quality *quality) {
    if (!workspace || !quality)
        return FAIL_PLAIN(LIMBUS_BAD_ARGUMENT);
    *quality = (limbus_quality){.advice = LIMBUS_NO_IRIS};
    TRY(image_check(image));
    TRY(segmentation_check(segmentation));
    const float iris_grey = measure_metrics(image, segmentation, quality);
    const texture t = measure_texture(&workspace->resampler, image, segmentation);
    quality->score = overall_score(quality, t);
    quality->advice = advise(workspace->engine, image, segmentation, quality, t, iris_grey);
    return LIMBUS_OK;
}
