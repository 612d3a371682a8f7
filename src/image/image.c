#include "image/image.h"

#include <stdlib.h>

#include "base/status.h"

limbus_status image_check_size(int width, int height) {
    if (width < 1 || height < 1)
        return FAIL(LIMBUS_BAD_IMAGE, "the image has no pixels: its size is %d x %d", width, height);
    if (width > LIMBUS_MAX_IMAGE_SIDE || height > LIMBUS_MAX_IMAGE_SIDE || width * height > LIMBUS_MAX_IMAGE_PIXELS)
        return FAIL(LIMBUS_TOO_LARGE, "the image is %d x %d; the limit is %d megapixels, and %d pixels a side", width,
                    height, LIMBUS_MAX_IMAGE_PIXELS / 1000000, LIMBUS_MAX_IMAGE_SIDE);
    return LIMBUS_OK;
}

limbus_status image_check(const limbus_image *image) {
    if (!image || !image->pixels || image->stride < image->width)
        return FAIL(LIMBUS_BAD_ARGUMENT, "the image has no pixels, or a stride less than its width");
    return image_check_size(image->width, image->height);
}

limbus_status image_new(int width, int height, limbus_image *image) {
    *image = (limbus_image){0};
    TRY(image_check_size(width, height));
    *image = (limbus_image){calloc(height, width), width, height, width};
    return image->pixels ? LIMBUS_OK : FAIL_PLAIN(LIMBUS_NO_MEMORY);
}

void limbus_image_free(limbus_image *image) {
    if (image) {
        free(image->pixels);
        *image = (limbus_image){0};
    }
}
