/* Faces with two eyes, for the eye finder and for videos.
 *
 * A face's canvas is placed with its origin between the eyes and an iris radius as its unit.
 */
#pragma once

#include "synth/compose.h"

#define HALF_SPAN 5.4f /* from the origin to each pupil: people's are 63 mm apart, and irises 11.7 mm wide */

/* The pose of one of a placed face's eyes. The person's left is on the picture's right. */
affine face_eye_pose(const canvas *face, bool left);

/* Composes an eye on `patch`, a canvas at least as large as the face's, and blends it into the face at the scene's
 * pose. `reach` is 1 for the lids alone, and up to 2 to take in the brow. */
void set_eye(canvas *face, canvas *patch, eye_scene scene, float reach, rng *random);

/* Paints a near-infrared face, all but its eyes, over whatever background the canvas holds. */
void render_face(canvas *face, uint64_t person);
/* The identity of one of a rendered person's eyes. */
uint64_t eye_identity(uint64_t person, bool left);
