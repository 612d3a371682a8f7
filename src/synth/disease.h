/* Signs of age, cataract and surgery, painted on a rendered or real eye. */
#pragma once

#include "synth/canvas.h"

/* These change a pupil's shape, before the canvas is placed. */
void resize_pupil(pupil_shape *pupil, float mean_radius);
void make_pupil_oval(pupil_shape *pupil, rng *random);
void make_pupil_peaked(pupil_shape *pupil, rng *random);
void move_pupil_off_centre(pupil_shape *pupil, rng *random);
/* Leaves some iris all round. */
void confine_pupil(pupil_shape *pupil);

void paint_cataract(canvas *c, rng *random);
void paint_arcus(canvas *c, rng *random);
void paint_atrophy(canvas *c, rng *random);
void paint_iridectomy(canvas *c, rng *random);
void paint_implant_reflections(canvas *c, rng *random);
void paint_bubbles(canvas *c, rng *random);
