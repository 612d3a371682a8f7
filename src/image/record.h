/* What reading and writing ISO/IEC 19794-6 records share. docs/records.md lists the fields. */
#pragma once

#include "limbus/record.h"

#define RECORD_MAGIC "IIR" /* each with its closing zero */
#define EDITION_2011 "020"
#define EDITION_2005 "010"

enum { RECORD_RAW_GREY = 2, RECORD_JPEG_2000 = 10, RECORD_PNG = 14 }; /* the 2011 edition's formats */
enum { RECORD_UNCROPPED = 1, RECORD_VGA = 2, RECORD_CROPPED = 3, RECORD_MASKED = 7 };
enum { RECORD_UPRIGHT = 1, RECORD_FLIPPED = 2 }; /* an orientation */

/* The image of highest stated quality; of equals, the first. */
limbus_status record_decode_best(const void *bytes, size_t size, limbus_image *image);
