#pragma once

#include "limbus/limbus.h"

/* As image_write_png, but several times as fast on pictures of few greys. */
limbus_status mask_write_png(const limbus_image *mask, const char *path);
