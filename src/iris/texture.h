/* Whether an iris shows any pattern. Without one its code is noise or shading, which must not match even itself. */
#pragma once

#include <stdbool.h>

#include "image/resample.h"

bool iris_has_texture(resampler *memory, const limbus_image *image, const limbus_segmentation *segmentation);
