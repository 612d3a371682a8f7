#include "pairs.h"

limbus_status compare_pairs(const limbus_engine *engine, limbus_sample *const *a, size_t a_count,
                            limbus_sample *const *b, size_t b_count, float *distances, uint8_t *decisions) {
    for (size_t i = 0; i < a_count; i++)
        for (size_t j = 0; j < b_count; j++) {
            limbus_comparison comparison;
            const limbus_status status = limbus_compare_samples(engine, a[i], b[j], &comparison);
            if (status)
                return status;
            *distances++ = comparison.distance;
            *decisions++ = (uint8_t)comparison.decision;
        }
    return LIMBUS_OK;
}
