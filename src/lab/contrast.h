/* Training an encoder: captures of one eye should agree by many times as much as different eyes do by chance. */
#pragma once

#include "lab/objective.h"
#include "lab/sheets.h"

/* Samples 2k and 2k + 1 of a shard show one eye. Borrows the pool. */
objective contrast_objective(const sheet_pool *pool);
