/* Running the whole-view networks of networks.h: the papers', and anyone's. */
#pragma once

#include "image/resample.h"
#include "iris/models.h"

/* Whether a graph can be a whole-view segmenter or finder. The message says what would. */
limbus_status check_whole_view(model_role role, const char *name, const nn_graph *graph);

/* The view in which a segmenter of this input sees an iris at its usual size. */
window view_about(limbus_circle iris, nn_shape input);

/* Both return whether there is an iris: the first looks at the whole image, and the second about a guess. */
bool segment_whole(limbus_workspace *workspace, const limbus_image *image, limbus_segmentation *segmentation);
bool segment_whole_near(limbus_workspace *workspace, const limbus_image *image, limbus_circle guess,
                        limbus_segmentation *segmentation);

/* The logit of "near an eye" at each pixel of `grid`, which has the default finder's size. Lasts until the next call.
 */
const float *mark_eye_discs(limbus_workspace *workspace, const limbus_image *image, window grid);
