/* Limbus: iris image records that follow ISO/IEC 19794-6. The 2011 and 2005 editions are read, and 2011 is written.
 *
 * limbus_image_read and limbus_image_decode take a record too, and give its image of highest stated quality.
 * The calls here reach every image in it. A record is unencrypted biometric data.
 */
#ifndef LIMBUS_RECORD_H
#define LIMBUS_RECORD_H

#include "limbus.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

enum { LIMBUS_MAX_RECORD_IMAGES = 256 };

/* One image of one eye: a "representation". Zero means unknown in every field. */
typedef struct {
    limbus_image image; /* upright and not mirrored, however the record holds it */
    limbus_side side;
    int quality;        /* 1 to 100, as the record's maker scored it */
    bool cropped;       /* centred on the iris, with margins of 0.6 radii at the sides and 0.2 above and below */
    limbus_circle iris; /* as the record's maker found it, in whole pixels */
    int64_t captured;   /* seconds since 1970, UTC */
} limbus_record_image;

/* Whether the bytes start as a record does. */
bool limbus_is_record(const void *bytes, size_t size);
/* Checks the record's structure, and counts its images: at least one. */
limbus_status limbus_record_count(const void *bytes, size_t size, int *count);
/* Decodes image number `index`, from 0. Release `result->image` with limbus_image_free. */
limbus_status limbus_record_decode(const void *bytes, size_t size, int index, limbus_record_image *result);

/* Both are lossless. */
typedef enum { LIMBUS_RECORD_PNG = 0, LIMBUS_RECORD_JPEG_2000 = 1 } limbus_record_format;

/* Makes a record of one person's images. Release `*bytes` with limbus_record_free. */
limbus_status limbus_record_encode(const limbus_record_image *images, int count, limbus_record_format format,
                                   uint8_t **bytes, size_t *size);
void limbus_record_free(uint8_t *bytes);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
