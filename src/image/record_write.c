#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/status.h"
#include "image/files.h"
#include "image/image.h"
#include "image/record.h"

enum { HEADER_BYTES = 16, FIELD_BYTES = 52 /* before an image */, QUALITY_BYTES = 5, LOSSLESS_JPEG_2000 = 100 };

typedef struct {
    uint8_t *data;
    size_t size;
} image_file;

static void put(FILE *to, uint64_t value, int bytes) {
    while (bytes-- > 0)
        fputc((int)(value >> 8 * bytes & 0xff), to);
}

static void put_time(FILE *to, int64_t captured) {
    struct tm when;
    if (captured > 0 && gmtime_r(&(time_t){captured}, &when)) {
        const int fields[] = {when.tm_mon + 1, when.tm_mday, when.tm_hour, when.tm_min, when.tm_sec};
        put(to, (uint64_t)when.tm_year + 1900, 2);
        for (int i = 0; i < COUNT(fields); i++)
            put(to, fields[i], 1);
    } else {
        put(to, UINT64_MAX, 7);
    }
    put(to, UINT16_MAX, 2); /* milliseconds */
}

static size_t representation_bytes(const limbus_record_image *r, image_file file) {
    return FIELD_BYTES + (r->quality ? QUALITY_BYTES : 0) + file.size;
}

static void put_representation(FILE *to, const limbus_record_image *r, int number, int format, image_file file) {
    const bool vga = r->image.width == 640 && r->image.height == 480;
    put(to, representation_bytes(r, file), 4);
    put_time(to, r->captured);
    put(to, 0, 5); /* the device */
    put(to, r->quality > 0, 1);
    if (r->quality) {
        put(to, r->quality, 1);
        put(to, 0, 4); /* whose score it is */
    }
    put(to, number, 2);
    put(to, r->side, 1);
    put(to, r->cropped ? RECORD_CROPPED : vga ? RECORD_VGA : RECORD_UNCROPPED, 1);
    put(to, format, 1);
    put(to, RECORD_UPRIGHT | RECORD_UPRIGHT << 2, 1);
    put(to, r->image.width, 2);
    put(to, r->image.height, 2);
    put(to, 8, 1);
    put(to, 0, 2);          /* range */
    put(to, UINT32_MAX, 4); /* roll, and its uncertainty */
    const float circle[] = {r->iris.x, r->iris.y, 2 * r->iris.r};
    for (int i = 0; i < 2 * COUNT(circle); i++) /* the least and the greatest of each */
        put(to, (uint64_t)clamp(circle[i / 2] + 0.5f, 0, UINT16_MAX), 2);
    put(to, file.size, 4);
    fwrite(file.data, 1, file.size, to);
}

static limbus_status compress(const limbus_record_image *r, limbus_record_format format, image_file *file) {
    TRY(image_check(&r->image));
    if ((unsigned)r->side > LIMBUS_LEFT || r->quality < 0 || r->quality > 100)
        return FAIL(LIMBUS_BAD_ARGUMENT, "a record's image needs a limbus_side, and a quality from 0 to 100");
    PIX *pix = image_to_pix(&r->image);
    if (!pix)
        return FAIL_PLAIN(LIMBUS_NO_MEMORY);
    const bool failed = format == LIMBUS_RECORD_PNG
                            ? pixWriteMemPng(&file->data, &file->size, pix, 0)
                            : pixWriteMemJp2k(&file->data, &file->size, pix, LOSSLESS_JPEG_2000, 0, 0, 0);
    pixDestroy(&pix);
    if (failed && format == LIMBUS_RECORD_JPEG_2000)
        return FAIL(LIMBUS_BAD_IMAGE, "cannot store an image of %d x %d as JPEG 2000", r->image.width, r->image.height);
    return failed ? FAIL_PLAIN(LIMBUS_NO_MEMORY) : LIMBUS_OK;
}

static limbus_status assemble(const limbus_record_image *images, const image_file *files, int count, int format,
                              uint8_t **bytes, size_t *size) {
    size_t total = HEADER_BYTES;
    bool has_side[LIMBUS_LEFT + 1] = {false};
    for (int i = 0; i < count; i++) {
        total += representation_bytes(&images[i], files[i]);
        has_side[images[i].side] = true;
    }
    if (total > LIMBUS_MAX_IMAGE_BYTES)
        return FAIL(LIMBUS_TOO_LARGE, "the record would be over the limit of %d MiB", LIMBUS_MAX_IMAGE_BYTES >> 20);
    char *text = NULL;
    FILE *to = open_memstream(&text, size);
    if (!to)
        return FAIL_PLAIN(LIMBUS_NO_MEMORY);
    fwrite(RECORD_MAGIC, 1, sizeof RECORD_MAGIC, to);
    fwrite(EDITION_2011, 1, sizeof EDITION_2011, to);
    put(to, total, 4);
    put(to, count, 2);
    put(to, 0, 1); /* certification */
    put(to, has_side[LIMBUS_SIDE_UNKNOWN] ? 0 : has_side[LIMBUS_RIGHT] + has_side[LIMBUS_LEFT], 1);
    for (int i = 0; i < count; i++)
        put_representation(to, &images[i], i + 1, format, files[i]);
    if (fclose(to) != 0 || *size != total) {
        free(text);
        *size = 0;
        return FAIL_PLAIN(LIMBUS_NO_MEMORY);
    }
    *bytes = (uint8_t *)text;
    return LIMBUS_OK;
}

limbus_status limbus_record_encode(const limbus_record_image *images, int count, limbus_record_format format,
                                   uint8_t **bytes, size_t *size) {
    if (!images || !bytes || !size || (unsigned)format > LIMBUS_RECORD_JPEG_2000)
        return FAIL_PLAIN(LIMBUS_BAD_ARGUMENT);
    *bytes = NULL;
    *size = 0;
    if (count < 1 || count > LIMBUS_MAX_RECORD_IMAGES)
        return FAIL(LIMBUS_BAD_ARGUMENT, "a record holds 1 to %d images, not %d", LIMBUS_MAX_RECORD_IMAGES, count);
    image_file files[LIMBUS_MAX_RECORD_IMAGES] = {0};
    limbus_status status = LIMBUS_OK;
    for (int i = 0; !status && i < count; i++)
        status = compress(&images[i], format, &files[i]);
    if (!status)
        status =
            assemble(images, files, count, format == LIMBUS_RECORD_PNG ? RECORD_PNG : RECORD_JPEG_2000, bytes, size);
    for (int i = 0; i < count; i++)
        lept_free(files[i].data);
    return status;
}

void limbus_record_free(uint8_t *bytes) {
    free(bytes);
}
