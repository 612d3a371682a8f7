/* The quality metrics of ISO/IEC 29794-6, and the two that set a station's working distance. */
#pragma once

#include "limbus/capture.h"

/* Fills all but the score and the advice. Returns the iris's median grey. */
float measure_metrics(const limbus_image *image, const limbus_segmentation *segmentation, limbus_quality *quality);

/* The mean squared response of the standard's 9x9 kernel at every fourth pixel. */
double focus_power(const limbus_image *image);
