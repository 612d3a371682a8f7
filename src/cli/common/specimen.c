#include "cli/common/specimen.h"

#include <stdlib.h>

#include "base/status.h"

limbus_status matcher_open(const inputs *in, matcher *m) {
    limbus_settings settings = in->settings;
    if (in->classic && !settings.encoder)
        settings.encoder = "ica";
    *m = (matcher){NULL, in->classic, in->classic && !in->threshold_given ? CLASSIC_THRESHOLD : settings.threshold,
                   settings.device};
    TRY(limbus_engine_open(&settings, &m->engine));
    return m->classic ? classic_check_engine(m->engine) : LIMBUS_OK;
}

void matcher_close(matcher *m) {
    limbus_engine_close(m->engine);
    m->engine = NULL;
}

limbus_status specimen_make(const matcher *m, limbus_workspace *workspace, const limbus_image *image,
                            const limbus_irises *found, specimen *s) {
    *s = (specimen){0};
    if (m->classic && !(s->classic = malloc(found->count * sizeof *s->classic)))
        return FAIL_PLAIN(LIMBUS_NO_MEMORY);
    for (int i = 0; i < found->count; i++)
        TRY(m->classic ? classic_encode(workspace, image, &found->irises[i], &s->classic[i])
                       : limbus_encode(workspace, image, &found->irises[i], &s->sample.eyes[i]));
    s->sample.count = found->count;
    return LIMBUS_OK;
}

void specimen_free(specimen *s) {
    free(s->classic);
    s->classic = NULL;
    s->sample.count = 0;
}

static limbus_status check_eye(const specimen *s, int eye) {
    if (!s->classic)
        return limbus_template_check(&s->sample.eyes[eye]);
    return s->classic[eye].flaw ? FAIL_PLAIN(s->classic[eye].flaw) : LIMBUS_OK;
}

limbus_status specimen_check(const specimen *s) {
    const limbus_status flaw = check_eye(s, 0);
    return flaw && s->sample.count == 2 ? check_eye(s, 1) : flaw;
}

/* The nearest pair of eyes that can decide. Two faces are compared side by side. */
static limbus_comparison compare_classic(const specimen *a, const specimen *b, float threshold) {
    limbus_comparison best = {.reason = LIMBUS_NO_IRIS, .distance = 1};
    for (const classic_code *first = a->classic; first < a->classic + a->sample.count; first++)
        for (const classic_code *second = b->classic; second < b->classic + b->sample.count; second++)
            if (a->sample.count == 1 || b->sample.count == 1 || first->side == second->side) {
                const limbus_comparison c = classic_compare(first, second, threshold);
                best = (!c.reason != !best.reason ? !c.reason : c.distance < best.distance) ? c : best;
            }
    return best;
}

bool compare_specimens(const matcher *m, const specimen *a, const specimen *b, limbus_comparison *comparison) {
    *comparison = (limbus_comparison){.reason = LIMBUS_NO_IRIS};
    if (!a->sample.count || !b->sample.count)
        return false;
    if (!m->classic)
        return limbus_compare_samples(m->engine, &a->sample, &b->sample, comparison) == LIMBUS_OK;
    *comparison = compare_classic(a, b, m->threshold);
    return true;
}
