/* The eye finder. */
#pragma once

#include "iris/locate.h"

#define IRIS_RADIUS_PER_SPAN 0.093f /* of the distance between the pupils, in an average adult */

/* As limbus_find_eyes, on a checked image. Gives a guess at each open eye's iris too. */
void find_eyes(limbus_workspace *workspace, const limbus_image *image, limbus_eyes *eyes, limbus_circle irises[2]);

/* The bounds of limbus_eye_crop. */
pixel_box eye_box(const limbus_image *image, const limbus_eye *eye);
