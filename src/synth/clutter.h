/* Pictures with no eye in them, to teach the networks what an iris is not. Each fills the canvas's grey. */
#pragma once

#include "synth/canvas.h"

/* Some part of a photograph, at some scale and angle; often with something dark and round where the canvas is placed.
 */
void paint_scenery(canvas *c, const limbus_image *photograph, rng *random);
/* Clouds, shapes and strokes. */
void paint_clutter(canvas *c, rng *random);
/* A drawing of an eye where the canvas is placed: flat discs, perhaps with an outline and a glint. */
void paint_drawn_discs(canvas *c, rng *random);
