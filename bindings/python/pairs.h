/* The one loop that is too tight for Python: a comparison takes no longer than a call. */
#pragma once

#include "limbus/limbus.h"

/* Fills `a_count` rows of `b_count` distances and decisions. */
limbus_status compare_pairs(const limbus_engine *engine, limbus_sample *const *a, size_t a_count,
                            limbus_sample *const *b, size_t b_count, float *distances, uint8_t *decisions);
