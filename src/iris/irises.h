/* From any image to its irises: the order in which the finder, the locator and the segmenter are tried. */
#pragma once

#include "limbus/limbus.h"

/* Segments the open ones of `eyes`, given find_eyes's guesses. Without any iris, returns advice. */
limbus_status segment_eyes(limbus_workspace *workspace, const limbus_image *image, const limbus_eyes *eyes,
                           const limbus_circle guesses[2], limbus_irises *found);
