#include "gallery/crop.h"

#include <stdlib.h>
#include <string.h>

#include "image/files.h"
#include "image/image.h"

static const float HALF_WIDTH = 1.7f, HALF_HEIGHT = 1.4f; /* in radii: more than the segmenter and ISO records need */
static const float LARGEST_RADIUS = 200;                  /* pixels; an iris holds no finer detail */

static limbus_image view_about(const limbus_image *image, limbus_circle *iris) {
    const int left = clamp_int(floor_int(iris->x - HALF_WIDTH * iris->r), 0, image->width - 1);
    const int top = clamp_int(floor_int(iris->y - HALF_HEIGHT * iris->r), 0, image->height - 1);
    const int right = clamp_int(floor_int(iris->x + HALF_WIDTH * iris->r) + 2, left + 1, image->width);
    const int bottom = clamp_int(floor_int(iris->y + HALF_HEIGHT * iris->r) + 2, top + 1, image->height);
    iris->x -= (float)left;
    iris->y -= (float)top;
    return (limbus_image){image_row(image, top) + left, right - left, bottom - top, image->stride};
}

limbus_status crop_cut(const limbus_image *image, limbus_circle iris, limbus_image *crop, byte_buffer *packed) {
    *crop = (limbus_image){0};
    *packed = (byte_buffer){0};
    const limbus_image view = view_about(image, &iris);
    const float scale = min_float(LARGEST_RADIUS / iris.r, 1);
    iris = (limbus_circle){(iris.x + 0.5f) * scale - 0.5f, (iris.y + 0.5f) * scale - 0.5f, iris.r * scale};
    PIX *whole = image_to_pix(&view), *pix = whole ? pixScaleGeneral(whole, scale, scale, 0, 0) : NULL;
    uint8_t *png = NULL;
    size_t size = 0;
    if (pix && !pixSetZlibCompression(pix, 1) && !pixWriteMemPng(&png, &size, pix, 0))
        *packed = (byte_buffer){malloc(sizeof iris + size), sizeof iris + size};
    if (png && packed->data) {
        memcpy(packed->data, &iris, sizeof iris);
        memcpy(packed->data + sizeof iris, png, size);
    }
    lept_free(png);
    pixDestroy(&pix);
    pixDestroy(&whole);
    return packed->data ? crop_unpack(*packed, crop, &iris) : FAIL_PLAIN(LIMBUS_NO_MEMORY);
}

limbus_status crop_unpack(byte_buffer packed, limbus_image *crop, limbus_circle *iris) {
    *crop = (limbus_image){0};
    if (packed.size < sizeof *iris)
        return FAIL(LIMBUS_BAD_GALLERY, "a crop is damaged");
    memcpy(iris, packed.data, sizeof *iris);
    return limbus_image_decode(packed.data + sizeof *iris, packed.size - sizeof *iris, crop);
}

limbus_status crop_write(store *s, person_record *record, int number, byte_buffer packed) {
    const int64_t id = sample_id(record->id, number);
    person_sample *sample = &record->samples[number];
    sample->has_crop = packed.size > 0;
    sample->crop_key = sample->has_crop ? random_key() : (secret_key){{0}};
    TRY(store_execute(s, "DELETE FROM limbus_crops WHERE id = $1", VALUES(INTEGER(id))));
    if (!sample->has_crop)
        return LIMBUS_OK;
    uint8_t *sealed = malloc(packed.size + CIPHER_OVERHEAD);
    if (!sealed)
        return FAIL_PLAIN(LIMBUS_NO_MEMORY);
    encrypt_record(&sample->crop_key, RECORD_CROP, id, packed.data, packed.size, sealed);
    const limbus_status status = store_execute(s, "INSERT INTO limbus_crops VALUES ($1, $2)",
                                               VALUES(INTEGER(id), BYTES(sealed, packed.size + CIPHER_OVERHEAD)));
    free(sealed);
    return status;
}

typedef struct {
    const secret_key *key;
    byte_buffer *packed;
} reading;

static limbus_status take_crop(void *context, const sql_value *row) {
    const reading *r = context;
    if (row[1].size <= CIPHER_OVERHEAD || r->packed->data)
        return LIMBUS_OK;
    r->packed->data = malloc(row[1].size);
    if (!r->packed->data)
        return FAIL_PLAIN(LIMBUS_NO_MEMORY);
    if (decrypt_record(r->key, RECORD_CROP, row[0].integer, row[1].bytes, row[1].size, r->packed->data))
        r->packed->size = row[1].size - CIPHER_OVERHEAD;
    return LIMBUS_OK;
}

limbus_status crop_read(store *s, const person_record *record, int number, byte_buffer *packed) {
    *packed = (byte_buffer){0};
    if (!record->samples[number].has_crop)
        return LIMBUS_OK;
    limbus_status status = store_query(s, take_crop, &(reading){&record->samples[number].crop_key, packed},
                                       "SELECT id, record FROM limbus_crops WHERE id = $1",
                                       VALUES(INTEGER(sample_id(record->id, number))));
    if (!status && !packed->size)
        status = FAIL(LIMBUS_BAD_GALLERY, "a crop of person %lld is damaged or missing", (long long)record->id);
    if (status) {
        free(packed->data);
        *packed = (byte_buffer){0};
    }
    return status;
}

limbus_status crops_delete(store *s, int64_t person, int first) {
    return store_execute(s, "DELETE FROM limbus_crops WHERE id >= $1 AND id < $2",
                         VALUES(INTEGER(sample_id(person, first)), INTEGER(sample_id(person + 1, 0))));
}
