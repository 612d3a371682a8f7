/* Whether an iris shows any pattern. Without one its code is noise or shading, which must not match even itself. */
#pragma once

#include <stdbool.h>

#include "image/resample.h"

typedef struct {
    float pattern;          /* the mean strength of detail a twelfth of the radius across, in grey levels */
    float pattern_to_noise; /* 1 for white noise alone; 1.8 or more for real eyes */
    float sharpness;        /* 0.29 or more for real eyes; a Gaussian blur of 5% of the radius leaves about 0.2 */
    float
        flat_share; /* of the iris that has exactly one grey. Enlarged pixels make a grid, and grids match each other */
} texture;

texture measure_texture(resampler *memory, const limbus_image *image, const limbus_segmentation *segmentation);

static inline bool shows_pattern(texture t) {
    return t.pattern >= 1.5f && t.pattern_to_noise >= 1.25f && t.sharpness >= 0.23f && t.flat_share < 0.55f;
}
