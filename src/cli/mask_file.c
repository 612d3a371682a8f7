#include "cli/mask_file.h"

#include <png.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/status.h"

/* Leptonica has libpng try every filter on every row, which gains nothing on a mask. */
limbus_status mask_write_png(const limbus_image *mask, const char *path) {
    png_image png = {.version = PNG_IMAGE_VERSION,
                     .width = mask->width,
                     .height = mask->height,
                     .format = PNG_FORMAT_GRAY,
                     .flags = PNG_IMAGE_FLAG_FAST};
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(png);
    uint8_t *bytes = malloc(size);
    const bool encoded = bytes && png_image_write_to_memory(&png, bytes, &size, 0, mask->pixels, mask->stride, NULL);
    const limbus_status status = encoded ? file_write(path, bytes, size) : FAIL_PLAIN(LIMBUS_NO_MEMORY);
    free(bytes);
    return status;
}
