/* Whether a user's images are so unlike ours that the built-in models cannot even find their irises. */
#pragma once

#include "lab/dataset.h"

/* The share of a source's labelled eyes that the library does not find where they are. Tries a few hundred at most. */
limbus_status share_missed(const data_source *eyes, const char *model_set, float *share);
