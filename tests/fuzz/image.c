/* What we read around the decoders (sizes, EXIF, depth), and the decoders as we drive them. */
#include <stdlib.h>
#include <string.h>

#include "image/files.h"
#include "image/image.h"

/* A tiny file may fairly claim a large picture; filling it would only slow the search. */
static bool claims_many_pixels(const uint8_t *data, size_t size) {
    int width = 0, height = 0;
    return size >= 12 && memcmp(data, "GIF", 3) != 0 &&
           !pixReadHeaderMem(data, size, NULL, &width, &height, NULL, NULL, NULL) && (int64_t)width * height > 100000 &&
           image_check_size(width, height) == LIMBUS_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    limbus_image image;
    if (claims_many_pixels(data, size))
        return 0;
    if (limbus_image_decode(data, size, &image) == LIMBUS_OK ? image_check(&image) != LIMBUS_OK : image.pixels != NULL)
        abort();
    limbus_image_free(&image);
    return 0;
}
