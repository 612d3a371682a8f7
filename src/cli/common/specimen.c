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
    if (m->classic) {
        s->classic = malloc(sizeof *s->classic);
        TRY(s->classic ? classic_encode(workspace, image, found->irises, s->classic) : FAIL_PLAIN(LIMBUS_NO_MEMORY));
    }
    for (int i = 0; !m->classic && i < found->count; i++)
        TRY(limbus_encode(workspace, image, &found->irises[i], &s->sample.eyes[i]));
    s->sample.count = found->count;
    return LIMBUS_OK;
}

void specimen_free(specimen *s) {
    free(s->classic);
    s->classic = NULL;
    s->sample.count = 0;
}

limbus_status specimen_check(const specimen *s) {
    if (s->classic)
        return s->classic->flaw ? FAIL_PLAIN(s->classic->flaw) : LIMBUS_OK;
    const limbus_status flaw = limbus_template_check(&s->sample.eyes[0]);
    return flaw && s->sample.count == 2 ? limbus_template_check(&s->sample.eyes[1]) : flaw;
}

bool compare_specimens(const matcher *m, const specimen *a, const specimen *b, limbus_comparison *comparison) {
    *comparison = (limbus_comparison){.reason = LIMBUS_NO_IRIS};
    if (!a->sample.count || !b->sample.count)
        return false;
    if (!m->classic)
        return limbus_compare_samples(m->engine, &a->sample, &b->sample, comparison) == LIMBUS_OK;
    *comparison = classic_compare(a->classic, b->classic, m->threshold);
    return true;
}
