/* A group's figures, their intervals and its curves. */
#pragma once

#include "lab/eval/groups.h"

/* {"figures": {KEY: value}, "intervals": {KEY: [low, high]}, "curves": {...}}. The intervals hold 95% of `resamples`
 * bootstrap samples of the group's people, and are the same on every run. */
json_t *summarise_group(const trial *t, const group *g, int resamples);
