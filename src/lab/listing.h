/* A user's images as a manifest, however they are kept. */
#pragma once

#include "manifest/manifest.h"

/* `path` is a manifest, a folder with a manifest.csv, or a folder of images whose masks are in it or in `masks`. The
 * rows made for such a folder have the line number 0. */
limbus_status listing_read(const char *path, const char *masks, manifest *m);
