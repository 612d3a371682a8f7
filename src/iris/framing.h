/* From a window of an image to a network's input. */
#pragma once

#include "image/resample.h"

/* How grey becomes input. All built-in networks take the first. */
typedef enum { INPUT_STANDARD, INPUT_UNIT, INPUT_SIGNED, INPUT_BYTES, INPUT_IMAGENET, INPUT_SCALES } input_scale;

/* A NULL name is INPUT_STANDARD. */
limbus_status input_scale_named(const char *name, input_scale *scale);

/* Puts the window's grey in each of 1 or 3 channels. Beyond the image it is the mean if standardised, else black. */
void frame_input(resampler *memory, const limbus_image *image, window view, input_scale scale, int channels,
                 float *input);
