/* Templates of eyes that do not exist, made in microseconds without an image, to fill large galleries. Their bits
 * are correlated, and their lids hang, as real eyes' do: docs/search.md compares them. */
#pragma once

#include "limbus/limbus.h"

/* As if from the engine's encoder. Captures of one `eye` nearly always match; all but number 0 are turned and noisy. */
void make_up_template(const limbus_engine *engine, uint64_t eye, int capture, limbus_template *result);
