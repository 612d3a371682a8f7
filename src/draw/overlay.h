/* A picture of a segmentation, for people to judge it by. */
#pragma once

#include "limbus/limbus.h"

/* Above: the image, with usable iris tinted green, covered iris red, the boundaries in yellow and their circles in
 * blue. Below: each unwrapped iris, with what is unusable in red. */
limbus_status write_overlay(limbus_workspace *workspace, const limbus_image *image, const limbus_irises *found,
                            const limbus_image *mask, const char *path);
