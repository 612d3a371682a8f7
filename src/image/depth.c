#include "base/status.h"
#include "image/image.h"

static const uint16_t *row_of(const uint16_t *levels, ptrdiff_t stride, int y) {
    return (const uint16_t *)((const char *)levels + y * stride);
}

/* The brightest hundredth may be glints or hot pixels, far above the rest. */
static int shift_for(const uint16_t *levels, int width, int height, ptrdiff_t stride) {
    int with_upper_byte[256] = {0};
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++)
            with_upper_byte[row_of(levels, stride, y)[x] >> 8]++;
    int top = 255;
    for (int above = 0; top > 0 && (above += with_upper_byte[top]) <= width * height / 100;)
        top--;
    int shift = 0;
    while (top >> shift)
        shift++;
    return shift;
}

limbus_status limbus_image_from_16_bits(const uint16_t *levels, int width, int height, ptrdiff_t stride,
                                        limbus_image *image) {
    if (!levels || !image || stride % 2 || stride / 2 < width)
        return FAIL(LIMBUS_BAD_ARGUMENT, "the image has no pixels, or a stride that is odd or less than a row's bytes");
    TRY(image_new(width, height, image));
    const int shift = shift_for(levels, width, height, stride);
    for (int y = 0; y < height; y++) {
        const uint16_t *restrict from = row_of(levels, stride, y);
        uint8_t *restrict to = image_row(image, y);
        for (int x = 0; x < width; x++)
            to[x] = (uint8_t)min_int(from[x] >> shift, UINT8_MAX);
    }
    return LIMBUS_OK;
}
