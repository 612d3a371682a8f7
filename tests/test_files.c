/* Image files and manifests, as people save them. */
#include "support.h"

#include "image/files.h"
#include "manifest/manifest.h"

static limbus_image gradient(void) {
    limbus_image image;
    assert_ok(image_new(70, 50, &image));
    for (int y = 0; y < image.height; y++)
        for (int x = 0; x < image.width; x++)
            image_row(&image, y)[x] = (uint8_t)(x + 3 * y);
    return image;
}

static byte_buffer saved(PIX *pix, int format) {
    byte_buffer bytes;
    assert_int_equal(pixWriteMem(&bytes.data, &bytes.size, pix, format), 0);
    return bytes;
}

static void assert_decodes_to(byte_buffer bytes, const limbus_image *expected, double tolerance) {
    limbus_image image;
    assert_ok(limbus_image_decode(bytes.data, bytes.size, &image));
    assert_int_equal(image.width, expected->width);
    assert_int_equal(image.height, expected->height);
    for (int i = 0; i < image.width * image.height; i++)
        assert_near(image.pixels[i], expected->pixels[i], tolerance);
    limbus_image_free(&image);
}

TEST(every_format_gives_the_red_channel_and_refuses_half_a_file) {
    static const int FORMATS[] = {IFF_PNG, IFF_BMP, IFF_TIFF_ZIP, IFF_PNM, IFF_JFIF_JPEG, IFF_JP2, IFF_WEBP};
    limbus_image original = gradient(), image;
    PIX *grey = image_to_pix(&original), *black = pixCreate(70, 50, 8), *colour = pixCreateRGBImage(grey, black, black);
    for (int i = 0; i < 2 * COUNT(FORMATS); i++) {
        const byte_buffer bytes = saved(i % 2 ? colour : grey, FORMATS[i / 2]);
        assert_decodes_to(bytes, &original, i / 2 < 4 ? 0 : 20);
        assert_int_equal(limbus_image_decode(bytes.data, bytes.size * 2 / 3, &image), LIMBUS_BAD_IMAGE);
        lept_free(bytes.data);
    }
    pixDestroy(&grey), pixDestroy(&black), pixDestroy(&colour);
    limbus_image_free(&original);
}

TEST(twelve_bits_in_a_sixteen_bit_file_fill_the_range) {
    limbus_image original = gradient();
    PIX *deep = pixCreate(70, 50, 16);
    for (int y = 0; y < 50; y++)
        for (int x = 0; x < 70; x++)
            pixSetPixel(deep, x, y, 16 * image_row(&original, y)[x]);
    const byte_buffer bytes = saved(deep, IFF_PNG);
    assert_decodes_to(bytes, &original, 0);
    lept_free(bytes.data);
    pixDestroy(&deep);
    limbus_image_free(&original);
}

TEST(sixteen_bit_colour_reads_too) {
    limbus_image image;
    assert_ok(limbus_image_read(FIXTURES "/orange48.png", &image));
    assert_int_equal(image.pixels[0], 255);
    limbus_image_free(&image);
}

TEST(exif_orientation_is_undone) {
    /* EXIF says at which corner of the upright picture the first stored pixel belongs. */
    static const struct {
        int right, bottom;
    } FIRST_PIXEL[] = {{0, 0}, {1, 0}, {1, 1}, {0, 1}, {0, 0}, {1, 0}, {1, 1}, {0, 1}};
    uint8_t header[] = "\xff\xd8\xff\xe1\0\x22"
                       "Exif\0\0MM\0\x2a\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0?\0\0\0\0\0\0";
    limbus_image original = gradient(), image;
    PIX *grey = image_to_pix(&original);
    const byte_buffer plain = saved(grey, IFF_JFIF_JPEG);
    const size_t size = sizeof header - 1 + plain.size - 2;
    uint8_t *tagged = malloc(size);
    for (int orientation = 1; orientation <= 8; orientation++) {
        header[sizeof header - 8] = (uint8_t)orientation;
        memcpy(mempcpy(tagged, header, sizeof header - 1), plain.data + 2, plain.size - 2);
        assert_ok(limbus_image_decode(tagged, size, &image));
        assert_int_equal(image.width, orientation <= 4 ? 70 : 50);
        const int x = FIRST_PIXEL[orientation - 1].right * (image.width - 1);
        assert_near(image_row(&image, FIRST_PIXEL[orientation - 1].bottom * (image.height - 1))[x], 0, 8);
        limbus_image_free(&image);
    }
    free(tagged);
    lept_free(plain.data);
    pixDestroy(&grey);
    limbus_image_free(&original);
}

TEST(a_bad_file_names_its_cause) {
    static const char *const CASES[][2] = {
        {"", "empty"}, {"not an image at all", "not a PNG"}, {"P5\n30000 30000\n255\nabc", "30000 x 30000"}};
    limbus_image image;
    for (int i = 0; i < COUNT(CASES); i++) {
        write_text("bad.png", CASES[i][0]);
        assert_int_not_equal(limbus_image_read("bad.png", &image), LIMBUS_OK);
        assert_contains(limbus_last_error(), CASES[i][1]);
    }
    assert_int_equal(limbus_image_read("missing.png", &image), LIMBUS_FILE_ERROR);
    assert_contains(limbus_last_error(), "No such file");
}

TEST(a_spreadsheets_manifest_reads_as_a_clean_one) {
    static const char *const TEXTS[] = {
        "image,split,iris_r\n\"a, b.png\",train,50.5\n",
        "\xef\xbb\xbfImage;Split;Iris R\r\na, b.png;TRAIN;50,5\r\n;;\r\n",
        "My eyes, 2026\n\n IMAGE \tnote\tiris_r\n\na, b.png\t\t50.5",
    };
    for (int i = 0; i < COUNT(TEXTS); i++) {
        manifest m;
        float radius;
        write_text("manifest.csv", TEXTS[i]);
        assert_ok(manifest_read("manifest.csv", &m));
        assert_int_equal(m.row_count, 1);
        assert_string_equal(manifest_text(&m, 0, "image"), "a, b.png");
        assert_true(manifest_in_split(&m, 0, "train"));
        assert_ok(manifest_numbers(&m, 0, "iris_r", &radius, 1));
        assert_near(radius, 50.5, 0);
        assert_int_equal(manifest_numbers(&m, 0, "image", &radius, 1), LIMBUS_BAD_ARGUMENT);
        assert_contains(limbus_last_error(), i < 2 ? "row 2, column 'image'" : "row 5, column 'image'");
        manifest_free(&m);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_format_gives_the_red_channel_and_refuses_half_a_file),
        cmocka_unit_test(twelve_bits_in_a_sixteen_bit_file_fill_the_range),
        cmocka_unit_test(sixteen_bit_colour_reads_too),
        cmocka_unit_test(exif_orientation_is_undone),
        cmocka_unit_test(a_bad_file_names_its_cause),
        cmocka_unit_test(a_spreadsheets_manifest_reads_as_a_clean_one),
    };
    return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
