/* Healthy eyes of people who do not exist, as a near-infrared camera sees them. */
#pragma once

#include "synth/canvas.h"

/* The pupil of an identity, at rest. */
pupil_shape rendered_pupil(uint64_t identity);
/* A limbus is wider than it is high, by this ratio. */
float rendered_limbus_aspect(uint64_t identity);

/* Paints a placed canvas. The identity fixes the iris's pattern and the anatomy; `random` varies the capture.
 * `closure` runs from 0, open, to 1, shut. */
void render_eye(canvas *c, uint64_t identity, float closure, rng *random);
