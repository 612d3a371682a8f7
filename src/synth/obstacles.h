/* What comes between the camera and the iris, painted on a rendered or real eye. */
#pragma once

#include "synth/canvas.h"

void paint_glints(canvas *c, rng *random);
void paint_contact_lens(canvas *c, rng *random);
void paint_drooping_lid(canvas *c, rng *random);
void paint_heavy_lashes(canvas *c, rng *random);
void paint_glasses(canvas *c, rng *random);
/* The frame about an eye at (u, 0), and the lamp's images in its lens. */
void paint_spectacle_lens(canvas *c, float u, rng *random);
/* ISO/IEC 19794-6 image type 7: lids painted grey level 128, and sclera 200. */
void paint_iso_mask(canvas *c, rng *random);
