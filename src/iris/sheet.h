/* Daugman's rubber sheet: the iris unwrapped between its two boundaries, and normalised. */
#pragma once

#include "image/resample.h"
#include "iris/networks.h"

enum { SHEET_SIZE = SHEET_ROWS * SHEET_COLUMNS, CROP_SIDE = 256 };
enum { WINDOW_ROWS = 17, WINDOW_COLUMNS = 49 };       /* over which the sheet is normalised */
enum { LEAST_USABLE_IN_CELL = 10, EDGE_COLUMNS = 2 }; /* see sheet_cell_mask */

/* Where each column of the sheet starts and ends, in the image. */
typedef struct {
    float inner_x[SHEET_COLUMNS], inner_y[SHEET_COLUMNS], outer_x[SHEET_COLUMNS], outer_y[SHEET_COLUMNS];
} spokes;

void lay_spokes(const limbus_segmentation *s, spokes *out);
/* The square of the image that the sheet is sampled from. */
window crop_around(const limbus_boundary *limbus);

/* Far enough inside the image that the crop has real pixels all round the point. */
HOST_DEVICE static inline bool is_in_frame(float x, float y, window crop, int image_width, int image_height) {
    const float margin = 2 * crop.scale;
    return (x >= margin) & (y >= margin) & (x <= (float)(image_width - 1) - margin) &
           (y <= (float)(image_height - 1) - margin);
}

typedef struct {
    float grey[SHEET_ROWS][SHEET_COLUMNS];   /* 0 to 255 */
    float usable[SHEET_ROWS][SHEET_COLUMNS]; /* 0 or 1 */
    float crop[CROP_SIDE * CROP_SIDE];       /* the iris, reduced if it is large, so that sampling does not alias */
} sheet;

void sheet_unwrap(sheet *s, resampler *memory, const limbus_image *image, const limbus_segmentation *segmentation);

/* Writes the encoder's input: SHEET_ROWS x ENCODER_COLUMNS, from -SHEET_CLIP to SHEET_CLIP, and 0 where unusable. */
void sheet_normalise(const sheet *s, float *normalised);
#define SHEET_CLIP 2.0f

/* (grey - mean) / sqrt(variance + 1/4), from the moments of the usable pixels in its window. The quarter stands for
 * rounding noise. */
HOST_DEVICE static inline float normalised_grey(float grey, float count, float sum, float squares) {
    const float n = max_float(count, 1);
    return clamp((n * grey - sum) * inverse_root(max_float(n * squares - sum * sum, 0) + 0.25f * n * n), -SHEET_CLIP,
                 SHEET_CLIP);
}

/* Fills the margins before and after a row of the encoder's input; `row` points at its column 0. */
static inline void wrap_sheet_row(float *row) {
    for (int x = 0; x < SHEET_MARGIN; x++) {
        row[x - SHEET_MARGIN] = row[SHEET_COLUMNS - SHEET_MARGIN + x];
        row[SHEET_COLUMNS + x] = row[x];
    }
}

/* Bit r of mask[column] is set if the cell in row r, and those beside it, are mostly usable. Beside a lid every iris
 * has the same shadow, and so the same bits. */
void sheet_cell_mask(const sheet *s, uint16_t mask[CODE_COLUMNS]);
