/* ISO/IEC 19794-6 records. */
#include "support.h"

#include "limbus/record.h"

#define BYTES(text) text, sizeof(text) - 1

/* clang-format off */
/* Two raw images of 3 x 2: a mirrored left eye of quality 30, and an upside-down right eye of quality 80, in 16 bits. */
static const char RECORD_2011[] =
    "IIR\0" "020\0" "\0\0\0\x94" "\0\2" "\0" "\2"
    "\0\0\0\x3f" "\x07\xe6\x0c\x1c\x12\x20\x0c\0\x6d" "\0\0\0\0\0" "\1\x1e\0\0\0\0" "\0\1" "\2\3\2\x06" "\0\3\0\2\x08"
    "\0\0\xff\xff\xff\xff" "\0\0\0\0\0\1\0\1\0\2\0\6" "\0\0\0\6" "\3\2\1\6\5\4"
    "\0\0\0\x45" "\xff\xff\xff\xff\xff\xff\xff\xff\xff" "\0\0\0\0\0" "\1\x50\0\0\0\0" "\0\2" "\1\1\2\x09" "\0\3\0\2\x10"
    "\0\0\xff\xff\xff\xff" "\0\0\0\0\0\0\0\0\0\0\0\0" "\0\0\0\x0c" "\0\x10\0\x14\3\xfc\0\4\0\x08\0\x0c";

/* A right eye and a left, raw, of 3 x 2. */
static const char RECORD_2005[] =
    "IIR\0" "010\0" "\0\0\0\x55" "\0\0" "\2" "\0\x2d" "\0\x10" "\0\0" "\0\2" "\0\3\0\2\x08" "\0" "0123456789abcdef"
    "\1\0\1" "\0\1\xfe\xff\xff\xff\xff\0\0\0\6" "\1\2\3\4\5\6"
    "\2\0\1" "\0\1\x50\xff\xff\xff\xff\0\0\0\6" "\7\2\3\4\5\6";

/* clang-format on */

static limbus_record_image decoded(const void *bytes, size_t size, int index, const char *pixels) {
    limbus_record_image r;
    assert_ok(limbus_record_decode(bytes, size, index, &r));
    assert_int_equal(r.image.width, 3);
    assert_int_equal(r.image.height, 2);
    assert_memory_equal(r.image.pixels, pixels, 6);
    limbus_image_free(&r.image);
    return r;
}

TEST(both_editions_give_every_image_upright_with_its_side) {
    const limbus_record_image left = decoded(BYTES(RECORD_2011), 0, "\1\2\3\4\5\6");
    assert_int_equal(left.side, LIMBUS_LEFT);
    assert_int_equal(left.quality, 30);
    assert_int_equal(left.captured, 1672252332); /* 2022-12-28 18:32:12 */
    assert_true(left.cropped);
    assert_near(left.iris.r, 2, 0);
    const limbus_record_image right = decoded(BYTES(RECORD_2011), 1, "\1\2\3\4\5\xff");
    assert_int_equal(right.side, LIMBUS_RIGHT);
    assert_int_equal(right.captured, 0);
    assert_int_equal(decoded(BYTES(RECORD_2005), 0, "\1\2\3\4\5\6").quality, 0);
    assert_int_equal(decoded(BYTES(RECORD_2005), 1, "\7\2\3\4\5\6").side, LIMBUS_LEFT);
    assert_int_equal(limbus_record_decode(BYTES(RECORD_2005), 2, &(limbus_record_image){0}), LIMBUS_BAD_ARGUMENT);

    limbus_image best;
    assert_ok(limbus_image_decode(BYTES(RECORD_2005), &best));
    assert_int_equal(best.pixels[0], 7);
    limbus_image_free(&best);
}

static void assert_refused(const char *record, size_t size, size_t at, char value, const char *message) {
    char *changed = memcpy(malloc(size), record, size);
    changed[at] = value;
    assert_int_not_equal(limbus_image_decode(changed, size, &(limbus_image){0}), LIMBUS_OK);
    assert_contains(limbus_last_error(), message);
    free(changed);
}

TEST(a_bad_record_is_refused_with_the_cause) {
    for (size_t size = 4; size < sizeof RECORD_2011 - 1; size++)
        assert_refused(RECORD_2011, size, 0, 'I', "truncated");
    for (size_t size = 4; size < sizeof RECORD_2005 - 1; size++)
        assert_refused(RECORD_2005, size, 0, 'I', "truncated");
    assert_refused(BYTES(RECORD_2011), 5, '3', "neither the 2011 edition");
    assert_refused(BYTES(RECORD_2011), 13, 0, "holds no image");
    assert_refused(BYTES(RECORD_2011), 12, 1, "258 images, over the limit");
    assert_refused(BYTES(RECORD_2011), 19, 2, "truncated");
    assert_refused(BYTES(RECORD_2005), 28, 1, "polar");
    assert_refused(BYTES(RECORD_2005), 24, 4, "image 2 of the ISO record: 6 bytes are not 4 x 2 raw pixels");
}

TEST(what_is_written_reads_back_the_same) {
    limbus_record_image eyes[] = {
        {captured_eye((eye_scene){.identity = 1}, 40, 0), LIMBUS_LEFT, 77, true, {70, 55, 40}, 1800000000},
        {.image = captured_eye((eye_scene){.identity = 2}, 30, 0), .side = LIMBUS_RIGHT},
    };
    for (limbus_record_format format = 0; format <= LIMBUS_RECORD_JPEG_2000; format++) {
        uint8_t *bytes;
        size_t size;
        int count;
        assert_ok(limbus_record_encode(eyes, 2, format, &bytes, &size));
        assert_int_equal(bytes[9] << 16 | bytes[10] << 8 | bytes[11], size);
        assert_memory_equal(bytes + 12, "\0\2\0\2", 4);
        assert_int_equal(bytes[44], format == LIMBUS_RECORD_PNG ? 14 : 10);
        assert_ok(limbus_record_count(bytes, size, &count));
        assert_int_equal(count, 2);
        for (int i = 0; i < count; i++) {
            limbus_record_image r;
            assert_ok(limbus_record_decode(bytes, size, i, &r));
            assert_memory_equal(r.image.pixels, eyes[i].image.pixels, (size_t)r.image.width * eyes[i].image.height);
            assert_memory_equal(&r.iris, &eyes[i].iris, sizeof r.iris);
            assert_true(r.side == eyes[i].side && r.quality == eyes[i].quality && r.cropped == eyes[i].cropped);
            assert_int_equal(r.captured, eyes[i].captured);
            limbus_image_free(&r.image);
        }
        limbus_record_free(bytes);
    }
    limbus_image_free(&eyes[0].image);
    limbus_image_free(&eyes[1].image);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_editions_give_every_image_upright_with_its_side),
        cmocka_unit_test(a_bad_record_is_refused_with_the_cause),
        cmocka_unit_test(what_is_written_reads_back_the_same),
    };
    return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
