#include "image/files.h"

#include <errno.h>
#include <libexif/exif-data.h>
#include <pthread.h>
#include <regex.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/status.h"
#include "image/image.h"
#include "image/record.h"

enum { SHORTEST_HEADER = 12 }; /* Leptonica reads this much to tell the format */
enum { BMP_WIDTH_AT = 18, BMP_HEIGHT_AT = 22, LONGEST_PNM_HEADER = 1024 };
enum { EXIF_MARK_BYTES = 6, EXIF_BYTES_READ = 4096 }; /* the orientation is among the first tags */

static void discard_message(const char *message) {
    (void)message;
}

static void configure_leptonica(void) {
    leptSetStderrHandler(discard_message);
}

static void prepare_leptonica(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, configure_leptonica);
}

/* Leptonica cuts 16-bit PNG to the upper byte, which 10- and 12-bit cameras leave nearly empty. Its switch for that is
 * global, and while it is off, 16-bit colour fails: so a deep grey PNG is read alone. */
static PIX *read_pix(const uint8_t *bytes, size_t size, bool deep_grey_png) {
    static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
    if (deep_grey_png) {
        pthread_rwlock_wrlock(&lock);
        l_pngSetReadStrip16To8(0);
    } else {
        pthread_rwlock_rdlock(&lock);
    }
    PIX *pix = pixReadMem(bytes, size);
    if (deep_grey_png)
        l_pngSetReadStrip16To8(1);
    pthread_rwlock_unlock(&lock);
    return pix;
}

/* libexif finds a JPEG's tags itself. Those of PNG and WebP lie in a chunk, without the mark that it expects. */
static ExifData *exif_of(const uint8_t *bytes, size_t size, int format) {
    if (format == IFF_JFIF_JPEG)
        return exif_data_new_from_data(bytes, (unsigned)size);
    const bool png = format == IFF_PNG;
    const uint8_t *chunk = png || format == IFF_WEBP ? memmem(bytes, size, png ? "eXIf" : "EXIF", 4) : NULL;
    const size_t start = chunk ? (size_t)(chunk - bytes) + (png ? 4 : 8) : size;
    if (start >= size)
        return NULL;
    uint8_t marked[EXIF_MARK_BYTES + EXIF_BYTES_READ] = "Exif";
    memcpy(marked + EXIF_MARK_BYTES, bytes + start, size - start < EXIF_BYTES_READ ? size - start : EXIF_BYTES_READ);
    return exif_data_new_from_data(marked, sizeof marked);
}

/* Takes ownership. 1 is upright; 2 to 8 are EXIF's other flips and turns. */
static int orientation_in(ExifData *exif) {
    if (!exif)
        return 1;
    const ExifEntry *entry = exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
    const int orientation = entry && entry->size >= 2 ? exif_get_short(entry->data, exif_data_get_byte_order(exif)) : 1;
    exif_data_unref(exif);
    return orientation >= 1 && orientation <= 8 ? orientation : 1;
}

static void replace(PIX **pix, PIX *with) {
    pixDestroy(pix);
    *pix = with;
}

static void turn_upright(PIX **pix, int orientation) {
    static const int QUARTER_TURNS[] = {0, 0, 0, 2, 2, 1, 1, 3, 3}; /* clockwise, before any mirroring */
    if (QUARTER_TURNS[orientation])
        replace(pix, pixRotateOrth(*pix, QUARTER_TURNS[orientation]));
    if (orientation == 2 || orientation == 4 || orientation == 5 || orientation == 7)
        pixFlipLR(*pix, *pix);
}

static void reduce_to_grey(PIX **pix) {
    if (pixGetColormap(*pix))
        replace(pix, pixRemoveColormap(*pix, REMOVE_CMAP_BASED_ON_SRC));
    if (*pix && pixGetDepth(*pix) == 32)
        replace(pix, pixGetRGBComponent(*pix, COLOR_RED));
    else if (*pix && pixGetDepth(*pix) < 8)
        replace(pix, pixConvertTo8(*pix, 0));
}

/* Of 8 or 16 bits. Leptonica packs pixels from the top of each word, and leaves a binary PNM's big-endian. */
static limbus_status pix_to_image(PIX *pix, bool binary_pnm, limbus_image *image) {
    if (pixGetDepth(pix) == 16) {
        (binary_pnm ? pixEndianByteSwap : pixEndianTwoByteSwap)(pix);
        return limbus_image_from_16_bits((const uint16_t *)pixGetData(pix), pixGetWidth(pix), pixGetHeight(pix),
                                         (ptrdiff_t)sizeof(l_uint32) * pixGetWpl(pix), image);
    }
    TRY(image_new(pixGetWidth(pix), pixGetHeight(pix), image));
    pixEndianByteSwap(pix);
    for (int y = 0; y < image->height; y++)
        memcpy(image_row(image, y), pixGetData(pix) + (size_t)y * pixGetWpl(pix), image->width);
    return LIMBUS_OK;
}

/* Not all that Leptonica reads: it can tell a GIF's size only by decoding it, however large. */
static bool is_accepted(int format) {
    return format == IFF_PNG || format == IFF_JFIF_JPEG || format == IFF_JP2 || format == IFF_BMP ||
           L_FORMAT_IS_TIFF(format) || format == IFF_PNM || format == IFF_WEBP;
}

/* Leptonica gives no cause, but a failed allocation leaves one in errno. */
static limbus_status unreadable(int format) {
    if (errno == ENOMEM)
        return FAIL_PLAIN(LIMBUS_NO_MEMORY);
    const char *kind = format == IFF_BMP          ? "a BMP with compression or bit fields"
                       : format == IFF_PNM        ? "a colour PNM of other than 8 or 16 bits"
                       : format == IFF_JP2        ? "a JPEG 2000 of more than 8 bits"
                       : L_FORMAT_IS_TIFF(format) ? "a TIFF in tiles, or packed in 10 to 14 bits"
                                                  : NULL;
    return kind ? FAIL(LIMBUS_BAD_IMAGE, "the image is truncated or damaged, or it is %s: save those as PNG", kind)
                : FAIL(LIMBUS_BAD_IMAGE, "the image is truncated or damaged");
}

static limbus_status decode_as(int format, const uint8_t *bytes, size_t size, limbus_image *image) {
    int width = 0, height = 0, bits = 0, channels = 0;
    errno = 0;
    if (format == IFF_BMP && size >= BMP_HEIGHT_AT + sizeof height) { /* Leptonica would decode it to tell */
        memcpy(&width, bytes + BMP_WIDTH_AT, sizeof width);
        memcpy(&height, bytes + BMP_HEIGHT_AT, sizeof height);
        height = abs(max_int(height, -INT_MAX)); /* negative if the top row comes first */
    } else if (pixReadHeaderMem(bytes, size, NULL, &width, &height, &bits, &channels, NULL) || !width) {
        return unreadable(format);
    }
    TRY(image_check_size(width, height));
    PIX *pix = read_pix(bytes, size, format == IFF_PNG && bits == 16 && channels == 1);
    if (!pix)
        return unreadable(format);
    reduce_to_grey(&pix);
    turn_upright(&pix, orientation_in(exif_of(bytes, size, format)));
    const bool binary_pnm = format == IFF_PNM && bytes[1] >= '4';
    const limbus_status status = pix ? pix_to_image(pix, binary_pnm, image) : FAIL_PLAIN(LIMBUS_NO_MEMORY);
    pixDestroy(&pix);
    return status;
}

/* A camera of 9 to 15 bits states its own maximum in a PGM, and Leptonica takes only that of 16. The pixels are stored
 * alike, so a copy with that maximum is read. */
static limbus_status decode_pnm(const uint8_t *bytes, size_t size, limbus_image *image) {
#define GAP "([[:space:]]|#[^\n]*\n)+"
    static const char DEEP_GREY[] =
        "^P[25]" GAP "[0-9]+" GAP "[0-9]+" GAP "(511|1023|2047|4095|8191|16383|32767)[[:space:]]";
    static const char FULL_RANGE[] = {'6', '5', '5', '3', '5'};
    char header[LONGEST_PNM_HEADER + 1] = "";
    memcpy(header, bytes, size < LONGEST_PNM_HEADER ? size : LONGEST_PNM_HEADER);
    regex_t pattern;
    regmatch_t groups[5];
    if (regcomp(&pattern, DEEP_GREY, REG_EXTENDED))
        return FAIL_PLAIN(LIMBUS_NO_MEMORY);
    const bool is_deep = regexec(&pattern, header, COUNT(groups), groups, 0) == 0;
    regfree(&pattern);
    if (!is_deep)
        return decode_as(IFF_PNM, bytes, size, image);
    const size_t before = groups[4].rm_so, after = size - groups[4].rm_eo,
                 restated = before + sizeof FULL_RANGE + after;
    uint8_t *copy = malloc(restated);
    if (!copy)
        return FAIL_PLAIN(LIMBUS_NO_MEMORY);
    memcpy(mempcpy(mempcpy(copy, bytes, before), FULL_RANGE, sizeof FULL_RANGE), bytes + size - after, after);
    const limbus_status status = decode_as(IFF_PNM, copy, restated, image);
    free(copy);
    return status;
}

limbus_status limbus_image_decode(const void *bytes, size_t size, limbus_image *image) {
    if (!image || (size && !bytes))
        return FAIL_PLAIN(LIMBUS_BAD_ARGUMENT);
    *image = (limbus_image){0};
    if (size == 0)
        return FAIL(LIMBUS_BAD_IMAGE, "the file is empty");
    if (size > LIMBUS_MAX_IMAGE_BYTES)
        return FAIL(LIMBUS_TOO_LARGE, "the file is over the limit of %d MiB", LIMBUS_MAX_IMAGE_BYTES >> 20);
    if (limbus_is_record(bytes, size))
        return record_decode_best(bytes, size, image);
    prepare_leptonica();
    int format = IFF_UNKNOWN;
    if (size < SHORTEST_HEADER || findFileFormatBuffer(bytes, &format) || !is_accepted(format))
        return FAIL(LIMBUS_BAD_IMAGE,
                    "the file is not a PNG, JPEG, JPEG 2000, BMP, TIFF, PNM or WebP image, nor an ISO record");
    return format == IFF_PNM ? decode_pnm(bytes, size, image) : decode_as(format, bytes, size, image);
}

limbus_status limbus_image_read(const char *path, limbus_image *image) {
    if (!path || !image)
        return FAIL_PLAIN(LIMBUS_BAD_ARGUMENT);
    *image = (limbus_image){0};
    byte_buffer file;
    TRY(file_read(path, LIMBUS_MAX_IMAGE_BYTES, &file));
    const limbus_status status = limbus_image_decode(file.data, file.size, image);
    free(file.data);
    return status;
}

bool may_be_video(const char *path) {
    struct stat about;
    FILE *file = stat(path, &about) == 0 && S_ISREG(about.st_mode) ? fopen(path, "rbe") : NULL;
    if (!file)
        return false;
    uint8_t header[SHORTEST_HEADER];
    const bool whole = fread(header, sizeof header, 1, file) == 1;
    fclose(file);
    prepare_leptonica();
    int format = IFF_UNKNOWN;
    return whole && !limbus_is_record(header, sizeof header) && findFileFormatBuffer(header, &format);
}

PIX *image_to_pix(const limbus_image *image) {
    prepare_leptonica();
    PIX *pix = pixCreate(image->width, image->height, 8);
    if (!pix)
        return NULL;
    for (int y = 0; y < image->height; y++)
        memcpy(pixGetData(pix) + (size_t)y * pixGetWpl(pix), image_row(image, y), image->width);
    pixEndianByteSwap(pix);
    return pix;
}

limbus_status pix_encode_png(PIX *pix, byte_buffer *png) {
    *png = (byte_buffer){0};
    const bool encoded = pix && !pixSetZlibCompression(pix, 1) && !pixWriteMemPng(&png->data, &png->size, pix, 0);
    pixDestroy(&pix);
    return encoded ? LIMBUS_OK : FAIL_PLAIN(LIMBUS_NO_MEMORY);
}

limbus_status pix_write_png(PIX *pix, const char *path) {
    byte_buffer png;
    TRY(pix_encode_png(pix, &png));
    const limbus_status status = file_write(path, png.data, png.size);
    free(png.data);
    return status;
}

limbus_status image_write_png(const limbus_image *image, const char *path) {
    return pix_write_png(image_to_pix(image), path);
}
