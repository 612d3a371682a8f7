#include "iris/framing.h"

#include <string.h>

#include "base/status.h"

/* Input = (grey - mean) / deviation, for each channel. */
static const struct {
    const char *name;
    float means[3], deviations[3];
} SCALES[INPUT_SCALES] = {
    [INPUT_STANDARD] = {"standard", {0, 0, 0}, {1, 1, 1}}, /* after standardise */
    [INPUT_UNIT] = {"unit", {0, 0, 0}, {255, 255, 255}},
    [INPUT_SIGNED] = {"signed", {127.5f, 127.5f, 127.5f}, {127.5f, 127.5f, 127.5f}},
    [INPUT_BYTES] = {"bytes", {0, 0, 0}, {1, 1, 1}},
    [INPUT_IMAGENET] = {"imagenet", {123.675f, 116.28f, 103.53f}, {58.395f, 57.12f, 57.375f}},
};

limbus_status input_scale_named(const char *name, input_scale *scale) {
    for (*scale = 0; *scale < INPUT_SCALES; ++*scale)
        if (!name || strcmp(name, SCALES[*scale].name) == 0)
            return LIMBUS_OK;
    return FAIL(LIMBUS_BAD_ARGUMENT, "there is no input scale '%s'; choose standard, unit, signed, bytes or imagenet",
                name);
}

void frame_input(resampler *memory, const limbus_image *image, window view, input_scale scale, int channels,
                 float *input) {
    const pixel_box on_image = resample(memory, image, view, input);
    if (scale == INPUT_STANDARD)
        standardise(input, view.width, view.height, on_image);
    if (scale == INPUT_STANDARD && channels == 1)
        return;
    for (int i = view.width * view.height - 1; i >= 0; i--) /* backwards, so as to spread in place */
        for (int channel = channels - 1; channel >= 0; channel--)
            input[i * channels + channel] =
                (input[i] - SCALES[scale].means[channel]) / SCALES[scale].deviations[channel];
}
