/* Encoder filters by independent component analysis of iris patches, as in BSIF (Kannala and Rahtu, 2012). */
#pragma once

#include "lab/sheets.h"

/* Sets the kernel of `graph`, which is one convolution, from the recipe's number of patches. */
limbus_status learn_ica_filters(const recipe *r, const sheet_pool *pool, nn_graph *graph);
