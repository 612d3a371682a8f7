/* The figure of `limbus bench` that fills the whole device. */
#pragma once

#include "iris/engine.h"

/* From decoded pixels, going round the images on `threads` threads. */
limbus_status measure_template_rate(const limbus_engine *engine, const limbus_image *images, int count, int threads,
                                    double *per_second);
