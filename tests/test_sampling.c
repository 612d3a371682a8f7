/* The fast ways of reading an image, against their definitions. */
#include "support.h"

#include "image/resample.h"
#include "image/sample.h"

static double defined_mean(const limbus_image *image, window view, int column, int row) {
    const pixel_span across = span_of(view.left + (float)column * view.scale, view.scale, image->width);
    const pixel_span down = span_of(view.top + (float)row * view.scale, view.scale, image->height);
    double sum = 0;
    for (int y = (int)down.from; y < ceil_int(down.to); y++)
        for (int x = (int)across.from; x < ceil_int(across.to); x++)
            sum += (double)span_overlap(across, x) * span_overlap(down, y) * image_row(image, y)[x];
    return sum / (across.to - across.from) / (down.to - down.from);
}

TEST(resampling_averages_each_pixels_box_at_any_scale_and_place) {
    static resampler memory;
    rng r = random_stream(1, 0);
    for (int trial = 0; trial < 120; trial++) {
        limbus_image image;
        const int width = 1 + random_below(&r, 150);
        assert_ok(image_new(width, trial % 20 ? 1 + random_below(&r, 90) : 700, &image));
        for (int i = 0; i < image.width * image.height; i++)
            image.pixels[i] = (uint8_t)(trial % 20 ? random_bits(&r) : 255);
        window view = {.scale = trial % 20 ? log_uniform(&r, 0.2f, 30) : 400};
        view.width = 1 + random_below(&r, 37);
        view.height = 1 + random_below(&r, 9);
        view.left = uniform(&r, -20, (float)image.width);
        view.top = uniform(&r, -5, (float)image.height / 2);
        if (trial % 6 == 1)
            view = (window){floorf(view.left), floorf(view.top), 1, view.width, view.height};
        float *grey = random_floats(view.width * view.height, 1);
        const pixel_box box = resample(&memory, &image, view, grey);
        for (int y = 0; y < view.height; y++)
            for (int x = 0; x < view.width; x++) {
                const bool inside = x >= box.x0 && x < box.x1 && y >= box.y0 && y < box.y1;
                assert_near(grey[y * view.width + x], inside ? defined_mean(&image, view, x, y) : 0, 0.02);
            }
        free(grey);
        limbus_image_free(&image);
    }
}

TEST(many_samples_are_what_single_ones_would_be) {
    enum { SIDE = 11, POINTS = 203 };
    int8_t bytes[SIDE * SIDE];
    float floats[SIDE * SIDE], x[POINTS] = {NAN, SIDE - 1}, y[POINTS] = {INFINITY, SIDE - 1}, values[2][POINTS];
    rng r = random_stream(2, 0);
    for (int i = 0; i < SIDE * SIDE; i++)
        floats[i] = bytes[i] = (int8_t)(random_below(&r, 256) - 128);
    for (int i = 2; i < POINTS; i++) {
        x[i] = uniform(&r, -2, SIDE + 2);
        y[i] = uniform(&r, -2, SIDE + 2);
    }
    sample_floats(floats, SIDE, x, y, POINTS, values[0]);
    sample_bytes(bytes, SIDE, x, y, POINTS, values[1]);
    for (int i = 0; i < 2 * POINTS; i++)
        assert_near(values[i % 2][i / 2], plane_sample((plane){floats, SIDE, SIDE, 1}, x[i / 2], y[i / 2]), 1e-4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(resampling_averages_each_pixels_box_at_any_scale_and_place),
        cmocka_unit_test(many_samples_are_what_single_ones_would_be),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
