/* One decision from the eyes of two samples. */
#include <stddef.h>

#include "base/maths.h"
#include "base/status.h"
#include "iris/engine.h"
#include "iris/rates.h"

static uint8_t side_of(const limbus_template *t) {
    return t->bytes[offsetof(template_fields, side)];
}

static bool is_better(limbus_comparison a, limbus_comparison b) {
    return !a.reason != !b.reason ? !a.reason : a.distance < b.distance;
}

limbus_status limbus_compare_samples(const limbus_engine *engine, const limbus_sample *a, const limbus_sample *b,
                                     limbus_comparison *comparison) {
    if (!comparison)
        return FAIL_PLAIN(LIMBUS_BAD_ARGUMENT);
    *comparison = (limbus_comparison){.reason = LIMBUS_BAD_ARGUMENT, .distance = 0.5f};
    if (!a || !b || a->count < 1 || a->count > 2 || b->count < 1 || b->count > 2)
        return FAIL(LIMBUS_BAD_ARGUMENT, "a sample must hold one template or two");
    const bool two_faces = a->count == 2 && b->count == 2; /* only in a pair is an eye's side beyond doubt */
    limbus_comparison best = {.reason = LIMBUS_LITTLE_OVERLAP, .distance = 1};
    int chances = 0;
    float distances[4];
    for (int i = 0; i < a->count * b->count; i++) {
        const limbus_template *first = &a->eyes[i / b->count], *second = &b->eyes[i % b->count];
        if (two_faces && side_of(first) && side_of(second) && side_of(first) != side_of(second))
            continue;
        limbus_comparison pair;
        comparison->reason = limbus_compare(engine, first, second, &pair);
        TRY(comparison->reason);
        best = is_better(pair, best) ? pair : best;
        if (!pair.reason)
            distances[chances++] = pair.distance;
    }
    if (two_faces && chances == 2) {
        best.distance = min_float(best.distance, of_both_eyes(distances[0], distances[1]));
        chances++;
    }
    if (chances > 1) {
        best.distance = best_of_tries(best.distance, chances);
        best.decision = best.distance <= engine->threshold ? LIMBUS_MATCH : LIMBUS_NO_MATCH;
    }
    best.distance = clamp(best.distance, 0, 0.5f);
    *comparison = best;
    return LIMBUS_OK;
}
