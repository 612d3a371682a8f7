/* Pictures for the pages, as data: URLs in JSON strings. Each gives NULL without memory. */
#pragma once

#include <jansson.h>

#include "image/files.h"

enum { PREVIEW_WIDTH = 800 };

/* The image, shrunk by a whole factor to PREVIEW_WIDTH or less. */
PIX *preview_of(const limbus_image *image);

/* Both take ownership of `pix`, which may be NULL. */
json_t *jpeg_url(PIX *pix);
json_t *png_url(PIX *pix);
