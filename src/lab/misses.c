#include "lab/misses.h"

#include "base/status.h"

enum { MOST_TRIED = 256 };

static bool is_found(limbus_workspace *workspace, const eye_photo *photo) {
    limbus_irises found;
    if (limbus_segment(workspace, &photo->image, &found) != LIMBUS_OK)
        return false;
    const limbus_circle iris = found.irises[0].iris.circle;
    const affine truth = photo->to_pixels;
    return length(iris.x - truth.dx, iris.y - truth.dy) + fabsf(iris.r - truth.xx) < 0.3f * truth.xx;
}

limbus_status share_missed(const data_source *eyes, const char *model_set, float *share) {
    limbus_settings settings = limbus_default_settings();
    settings.model_set = model_set;
    limbus_engine *engine;
    limbus_workspace *workspace = NULL;
    TRY(limbus_engine_open(&settings, &engine));
    const limbus_status status = limbus_workspace_open(engine, &workspace);
    const int tried = min_int(eyes->count, MOST_TRIED);
    int missed = 0;
    for (int i = 0; !status && i < tried; i++)
        missed += !is_found(workspace, &eyes->examples[(size_t)i * eyes->count / tried].photo);
    *share = (float)missed / (float)tried;
    limbus_workspace_close(workspace);
    limbus_engine_close(engine);
    return status;
}
