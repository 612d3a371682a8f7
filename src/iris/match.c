#include "iris/match.h"

#include "base/status.h"
#include "iris/engine.h"

limbus_status limbus_compare(const limbus_engine *engine, const limbus_template *a, const limbus_template *b,
                             limbus_comparison *c) {
    *c = (limbus_comparison){0};
    template_fields x, y;
    TRY(template_open(a, &x));
    TRY(template_open(b, &y));
    tally t;
    engine->tally(&x.code, &y.code, &t);
    float best = -1;
    for (int r = 1; r < SHIFTS - 1; r++) {
        int sum = 0, n = 0;
        for (int s = 0; s < SECTORS; s++) {
            int m = -99999, mn = 0;
            for (int d = -1; d <= 1; d++)
                for (int l = 0; l < 3; l++) {
                    int v = x.planes * t.cells[r + d][l][s] - 2 * t.differing[r + d][l][s];
                    if (v > m) m = v, mn = x.planes * t.cells[r + d][l][s];
                }
            sum += m; n += mn;
        }
        best = max_float(best, sum / (n + 0.03f * 2048 * x.planes));
    }
    c->distance = 0.5f - 0.5f * best;
    c->decision = c->distance <= engine->threshold ? LIMBUS_MATCH : LIMBUS_NO_MATCH;
    return LIMBUS_OK;
}
