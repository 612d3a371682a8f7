/* The bridge to Leptonica, for code that draws with it. */
#pragma once

#include <leptonica/allheaders.h>

#include "base/file.h"

/* An 8-bit copy, or NULL without memory. */
PIX *image_to_pix(const limbus_image *image);
/* Both take ownership of `pix`, which may be NULL after a failed allocation. */
limbus_status pix_encode_png(PIX *pix, byte_buffer *png);
limbus_status pix_write_png(PIX *pix, const char *path);
