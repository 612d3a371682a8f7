/* Real, labelled eyes brought onto a canvas. */
#pragma once

#include "synth/canvas.h"

enum { PHOTO_OPEN_PUPIL = 1, PHOTO_IRIS = 255 }; /* values in a photo's mask */

typedef struct {
    limbus_image image, mask; /* of one size */
    limbus_image opening;     /* likewise, and white between the lids; or empty */
    affine to_pixels;         /* from eye coordinates */
    pupil_shape pupil;
} eye_photo;

/* Takes labels: white in `photo->mask` is iris, and the circles are whole. The boundaries then follow the mask's
 * edge wherever that is near the circles, so that they agree with it. */
void photo_label(eye_photo *photo, limbus_circle pupil, limbus_circle iris);
void photo_free(eye_photo *photo);

/* Paints a placed canvas, stretching the iris from the photo's pupil to the canvas's. Edge pixels repeat. */
void paint_photo(canvas *c, const eye_photo *photo, rng *random);
