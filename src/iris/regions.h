/* Connected regions of marked cells, on a grid the size of a segmentation's maps. */
#pragma once

#include "image/resample.h"

enum { GRID_SIDE = LIMBUS_MAP_SIDE, GRID_CELLS = GRID_SIDE * GRID_SIDE };

typedef struct {
    uint8_t marks[GRID_CELLS]; /* 0 or 1 */
    uint16_t queue[GRID_CELLS];
} region_finder;

/* Unmarks all but the largest region and, if `with_parts`, the sizeable ones beside it: lids may cut an iris in two.
 * Returns the bounds of what is left, which are empty if that is nothing. */
pixel_box keep_main_region(region_finder *finder, bool with_parts);
