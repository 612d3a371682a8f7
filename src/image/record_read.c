#include <string.h>
#include <time.h>

#include "base/status.h"
#include "image/image.h"
#include "image/record.h"

enum { RAW_COLOUR_2005 = 4, HEADER_BYTES_2005 = 45 };

/* Reading past the end gives zeros, and is noted. */
typedef struct {
    const uint8_t *at;
    size_t left;
    bool overrun;
} cursor;

static cursor take_bytes(cursor *c, size_t size) {
    if (size > c->left) {
        *c = (cursor){.at = c->at, .overrun = true};
        return *c;
    }
    const cursor part = {c->at, size, false};
    c->at += size;
    c->left -= size;
    return part;
}

static uint32_t take(cursor *c, int bytes) {
    const cursor field = take_bytes(c, bytes);
    uint32_t value = 0;
    for (size_t i = 0; i < field.left; i++)
        value = value << 8 | field.at[i];
    return value;
}

/* An image as the record holds it. */
typedef struct {
    limbus_record_image about;
    cursor data;
    int raw_channels; /* 0 if the data is an image file */
    int width, height, depth;
    uint32_t properties; /* the horizontal orientation in bits 0 and 1, the vertical in 2 and 3 */
} representation;

typedef struct {
    representation items[LIMBUS_MAX_RECORD_IMAGES];
    int count;
} contents;

static limbus_side side_of(uint32_t label) {
    return label <= LIMBUS_LEFT ? (limbus_side)label : LIMBUS_SIDE_UNKNOWN;
}

static int quality_of(uint32_t score) {
    return score <= 100 ? (int)score : 0;
}

static int64_t take_time(cursor *c) {
    struct tm when = {.tm_year = (int)take(c, 2) - 1900};
    int *const fields[] = {&when.tm_mon, &when.tm_mday, &when.tm_hour, &when.tm_min, &when.tm_sec};
    for (int i = 0; i < COUNT(fields); i++) {
        const int value = (int)take(c, 1);
        *fields[i] = value == UINT8_MAX ? 0 : value;
    }
    take(c, 2); /* milliseconds */
    const bool known = when.tm_year >= 70 && when.tm_year < 8100 && when.tm_mon > 0 && when.tm_mday > 0;
    when.tm_mon--;
    return known ? timegm(&when) : 0;
}

/* The middle of a least and a greatest value, or 0 if either is unknown. */
static float take_middle(cursor *c) {
    const uint32_t least = take(c, 2), greatest = take(c, 2);
    return least && greatest ? (float)(least + greatest) / 2 : 0;
}

static limbus_status check_count(uint32_t count) {
    return count <= LIMBUS_MAX_RECORD_IMAGES
               ? LIMBUS_OK
               : FAIL(LIMBUS_TOO_LARGE, "the ISO record holds %u images, over the limit of %d", count,
                      LIMBUS_MAX_RECORD_IMAGES);
}

static limbus_status parse_2011(cursor *record, contents *all) {
    const uint32_t count = take(record, 2);
    TRY(check_count(count));
    take(record, 2); /* certification, and how many eyes */
    for (; all->count < (int)count && !record->overrun; all->count++) {
        representation *r = &all->items[all->count];
        cursor c = take_bytes(record, (uint32_t)(take(record, 4) - 4));
        *r = (representation){.about.captured = take_time(&c)};
        take_bytes(&c, 5); /* the device */
        for (uint32_t blocks = take(&c, 1); blocks > 0; blocks--) {
            r->about.quality = max_int(r->about.quality, quality_of(take(&c, 1)));
            take(&c, 4); /* whose score it is */
        }
        take(&c, 2); /* its number */
        r->about.side = side_of(take(&c, 1));
        const uint32_t type = take(&c, 1);
        r->about.cropped = type == RECORD_CROPPED || type == RECORD_MASKED;
        r->raw_channels = take(&c, 1) == RECORD_RAW_GREY;
        r->properties = take(&c, 1);
        r->width = (int)take(&c, 2);
        r->height = (int)take(&c, 2);
        r->depth = (int)take(&c, 1);
        take_bytes(&c, 6); /* range and roll */
        r->about.iris.x = take_middle(&c);
        r->about.iris.y = take_middle(&c);
        r->about.iris.r = take_middle(&c) / 2;
        r->data = take_bytes(&c, take(&c, 4));
        record->overrun |= c.overrun;
    }
    return LIMBUS_OK;
}

static limbus_status parse_2005(cursor *c, contents *all) {
    take(c, 2); /* the device */
    const uint32_t eyes = take(c, 1), header_bytes = take(c, 2);
    representation common = {.properties = take(c, 2)};
    take(c, 2); /* the diameter to expect */
    const uint32_t format = take(c, 2);
    common.raw_channels = format == RECORD_RAW_GREY ? 1 : format == RAW_COLOUR_2005 ? 3 : 0;
    common.width = (int)take(c, 2);
    common.height = (int)take(c, 2);
    common.depth = (int)take(c, 1);
    if (take(c, 1))
        return FAIL(LIMBUS_BAD_IMAGE, "the ISO record holds polar images, and only rectilinear ones are supported");
    take_bytes(c, 16 + max_int((int)header_bytes - HEADER_BYTES_2005, 0)); /* the device's id */
    for (uint32_t eye = 0; eye < eyes; eye++) {
        common.about.side = side_of(take(c, 1));
        const uint32_t end = all->count + take(c, 2);
        TRY(check_count(end));
        for (; all->count < (int)end; all->count++) {
            take(c, 2); /* its number */
            common.about.quality = quality_of(take(c, 1));
            take(c, 4); /* roll */
            common.data = take_bytes(c, take(c, 4));
            all->items[all->count] = common;
        }
    }
    return LIMBUS_OK;
}

bool limbus_is_record(const void *bytes, size_t size) {
    return bytes && size >= sizeof RECORD_MAGIC && memcmp(bytes, RECORD_MAGIC, sizeof RECORD_MAGIC) == 0;
}

static limbus_status parse(const void *bytes, size_t size, contents *all) {
    all->count = 0;
    if (!limbus_is_record(bytes, size))
        return FAIL(LIMBUS_BAD_IMAGE, "the file is not an ISO/IEC 19794-6 record");
    cursor c = {bytes, size, false};
    take_bytes(&c, sizeof RECORD_MAGIC);
    const cursor edition = take_bytes(&c, sizeof EDITION_2011);
    take(&c, 4); /* the record's length: its parts state their own */
    if (!c.overrun && memcmp(edition.at, EDITION_2011, edition.left) == 0)
        TRY(parse_2011(&c, all));
    else if (!c.overrun && memcmp(edition.at, EDITION_2005, edition.left) == 0)
        TRY(parse_2005(&c, all));
    else if (!c.overrun)
        return FAIL(LIMBUS_BAD_IMAGE, "the ISO record is of neither the 2011 edition nor the 2005 one");
    if (c.overrun)
        return FAIL(LIMBUS_BAD_IMAGE, "the ISO record is truncated or damaged");
    return all->count ? LIMBUS_OK : FAIL(LIMBUS_BAD_IMAGE, "the ISO record holds no image");
}

/* As with image files, colour gives its red, and deep grey is scaled so that its brightest is white. */
static limbus_status decode_raw(const representation *r, limbus_image *image) {
    TRY(image_check_size(r->width, r->height));
    const bool deep = r->raw_channels == 1 && r->depth > 8;
    const size_t step = deep ? 2 : (size_t)r->raw_channels, pixels = (size_t)r->width * r->height;
    if (r->data.left != pixels * step)
        return FAIL(LIMBUS_BAD_IMAGE, "%zu bytes are not %d x %d raw pixels of %d bits", r->data.left, r->width,
                    r->height, r->depth);
    TRY(image_new(r->width, r->height, image));
    const uint8_t *raw = r->data.at;
    int brightest = 1;
    for (size_t i = 0; deep && i < pixels; i++)
        brightest = max_int(brightest, raw[2 * i] << 8 | raw[2 * i + 1]);
    for (int y = 0; y < r->height; y++)
        for (int x = 0; x < r->width; x++, raw += step)
            image_row(image, y)[x] = deep ? (uint8_t)((raw[0] << 8 | raw[1]) * UINT8_MAX / brightest) : raw[0];
    return LIMBUS_OK;
}

static void swap(uint8_t *a, uint8_t *b) {
    const uint8_t kept = *a;
    *a = *b;
    *b = kept;
}

static void undo_flips(uint32_t properties, limbus_record_image *r) {
    const limbus_image *image = &r->image;
    const int right = image->width - 1, bottom = image->height - 1;
    if ((properties & 3) == RECORD_FLIPPED) {
        for (int y = 0; y <= bottom; y++)
            for (int x = 0; x < right - x; x++)
                swap(&image_row(image, y)[x], &image_row(image, y)[right - x]);
        r->iris.x = r->iris.x ? (float)right - r->iris.x : 0;
    }
    if ((properties >> 2 & 3) == RECORD_FLIPPED) {
        for (int y = 0; y < bottom - y; y++)
            for (int x = 0; x <= right; x++)
                swap(&image_row(image, y)[x], &image_row(image, bottom - y)[x]);
        r->iris.y = r->iris.y ? (float)bottom - r->iris.y : 0;
    }
}

static limbus_status decode(const contents *all, int index, limbus_record_image *result) {
    const representation *r = &all->items[index];
    *result = r->about;
    limbus_status status;
    if (r->raw_channels)
        status = decode_raw(r, &result->image);
    else if (limbus_is_record(r->data.at, r->data.left))
        status = FAIL(LIMBUS_BAD_IMAGE, "it is another record");
    else
        status = limbus_image_decode(r->data.at, r->data.left, &result->image);
    if (status)
        return FAIL(status, "image %d of the ISO record: %s", index + 1, limbus_last_error());
    undo_flips(r->properties, result);
    return LIMBUS_OK;
}

limbus_status limbus_record_count(const void *bytes, size_t size, int *count) {
    if (!count)
        return FAIL_PLAIN(LIMBUS_BAD_ARGUMENT);
    contents all;
    const limbus_status status = parse(bytes, size, &all);
    *count = status ? 0 : all.count;
    return status;
}

limbus_status limbus_record_decode(const void *bytes, size_t size, int index, limbus_record_image *result) {
    if (!result)
        return FAIL_PLAIN(LIMBUS_BAD_ARGUMENT);
    *result = (limbus_record_image){0};
    contents all;
    TRY(parse(bytes, size, &all));
    if (index < 0 || index >= all.count)
        return FAIL(LIMBUS_BAD_ARGUMENT, "the ISO record's images are 0 to %d, not %d", all.count - 1, index);
    return decode(&all, index, result);
}

limbus_status record_decode_best(const void *bytes, size_t size, limbus_image *image) {
    contents all;
    TRY(parse(bytes, size, &all));
    int best = 0;
    for (int i = 1; i < all.count; i++)
        best = all.items[i].about.quality > all.items[best].about.quality ? i : best;
    limbus_record_image result;
    TRY(decode(&all, best, &result));
    *image = result.image;
    return LIMBUS_OK;
}
