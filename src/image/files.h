/* The bridge to Leptonica, for code that draws with it. */
#pragma once

#include <leptonica/allheaders.h>

#include "limbus/limbus.h"

/* An 8-bit copy, or NULL without memory. */
PIX *image_to_pix(const limbus_image *image);
/* Takes ownership of `pix`, which may be NULL after a failed allocation. */
limbus_status pix_write_png(PIX *pix, const char *path);
