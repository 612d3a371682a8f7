#include "server/pictures.h"

#include <sodium.h>
#include <string.h>

#include "image/image.h"

enum { JPEG_QUALITY = 75 };

/* Four pixels make one. Leptonica's scalers would first need a copy of the whole frame. */
PIX *preview_of(const limbus_image *image) {
    const int step = (image->width + PREVIEW_WIDTH - 1) / PREVIEW_WIDTH, beside = step / 2;
    limbus_image small;
    if (image_new(image->width / step, image->height / step, &small))
        return NULL;
    for (int y = 0; y < small.height; y++) {
        const uint8_t *above = image_row(image, y * step), *below = image_row(image, y * step + beside);
        uint8_t *row = image_row(&small, y);
        for (int x = 0, from = 0; x < small.width; x++, from += step)
            row[x] = (uint8_t)((above[from] + above[from + beside] + below[from] + below[from + beside] + 2) / 4);
    }
    PIX *pix = image_to_pix(&small);
    limbus_image_free(&small);
    return pix;
}

static json_t *data_url(PIX *pix, bool png) {
    const char *prefix = png ? "data:image/png;base64," : "data:image/jpeg;base64,";
    uint8_t *bytes = NULL;
    size_t size = 0;
    const bool encoded =
        pix && !(png ? pixWriteMemPng(&bytes, &size, pix, 0) : pixWriteMemJpeg(&bytes, &size, pix, JPEG_QUALITY, 0));
    const size_t room = sodium_base64_encoded_len(size, sodium_base64_VARIANT_ORIGINAL);
    char *text = encoded ? malloc(strlen(prefix) + room) : NULL;
    if (text)
        sodium_bin2base64(stpcpy(text, prefix), room, bytes, size, sodium_base64_VARIANT_ORIGINAL);
    json_t *url = json_string_nocheck(text);
    free(text);
    lept_free(bytes);
    pixDestroy(&pix);
    return url;
}

json_t *jpeg_url(PIX *pix) {
    return data_url(pix, false);
}

json_t *png_url(PIX *pix) {
    return data_url(pix, true);
}
