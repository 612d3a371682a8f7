/* Light, lens and sensor. */
#pragma once

#include "synth/canvas.h"

/* The iris darker, brighter, flatter or sharper than the rest of the picture, and the pupil another dark grey. */
void retone_iris(canvas *c, rng *random);
/* The red channel of a colour photograph: a dark iris with little pattern, and the room mirrored in the cornea. */
void light_visibly(canvas *c, rng *random);
/* Slightly uneven light, focus and noise: the differences between two captures by one camera. */
void expose_steadily(canvas *c, rng *random);
/* Any lamp, tone curve, focus, sharpening and noise: the differences between cameras. */
void expose_wildly(canvas *c, rng *random);
void blur_by_motion(canvas *c, rng *random);
void expose_at_night(canvas *c, rng *random);
/* `deviation` is in the canvas's grey, 0 to 1. */
void add_noise(canvas *c, float deviation, rng *random);
