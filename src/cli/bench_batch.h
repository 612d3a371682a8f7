/* The figures of `limbus bench` that depend on the device. */
#pragma once

#include "iris/engine.h"

/* From decoded pixels, going round the images on `threads` threads. */
limbus_status measure_template_rate(const limbus_engine *engine, const limbus_image *images, int count, int threads,
                                    double *per_second);

/* One run of a network of an engine that has a GPU, on one sample that is there already. */
limbus_status time_network_on_gpu(const limbus_engine *engine, model_role role, double *seconds);
