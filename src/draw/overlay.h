/* A picture of a segmentation, for people to judge it by. */
#pragma once

#include "image/files.h"

/* Above: the image, with usable iris tinted green, covered iris red, the boundaries in yellow and their circles in
 * blue. Below: each unwrapped iris, with what is unusable in red. NULL without memory. */
PIX *draw_overlay(limbus_workspace *workspace, const limbus_image *image, const limbus_irises *found,
                  const limbus_image *mask);
