#include "iris/sheet.h"

#include <string.h>

#include "base/cpu.h"
#include "image/sample.h"
#include "iris/boundary.h"
#include "iris/segment.h"

enum { COLUMNS_PER_POINT = SHEET_COLUMNS / BOUNDARY_POINTS };

/* Angles are measured after undoing the limbus's stretch, so that an eye that looks aside unwraps as one that
 * looks ahead. Each boundary is taken about its own centre. */
VECTORISED void lay_spokes(const limbus_segmentation *s, spokes *out) {
    const affine ellipse = ellipse_of(&s->iris);
    const affine to_unit = affine_inverse(ellipse);
    const limbus_point centre = affine_apply(to_unit, s->pupil.circle.x, s->pupil.circle.y);
    limbus_point pupil[BOUNDARY_POINTS];
    float radii[BOUNDARY_POINTS];
    for (int i = 0; i < BOUNDARY_POINTS; i++)
        pupil[i] = affine_apply(to_unit, s->pupil.points[i].x, s->pupil.points[i].y);
    radii_about(pupil, centre, radii);
    float shares[COLUMNS_PER_POINT], cosines[COLUMNS_PER_POINT], sines[COLUMNS_PER_POINT];
    for (int k = 0; k < COLUMNS_PER_POINT; k++) {
        shares[k] = ((float)k + 0.5f) / COLUMNS_PER_POINT;
        cosines[k] = cosf(shares[k] * TURN / BOUNDARY_POINTS);
        sines[k] = sinf(shares[k] * TURN / BOUNDARY_POINTS);
    }
    for (int i = 0; i < BOUNDARY_POINTS; i++) {
        const limbus_point start = boundary_direction(i);
#pragma omp simd
        for (int k = 0; k < COLUMNS_PER_POINT; k++) {
            const int column = i * COLUMNS_PER_POINT + k;
            const float radius = mix(radii[i], radii[(i + 1) % BOUNDARY_POINTS], shares[k]);
            const float x = start.x * cosines[k] - start.y * sines[k], y = start.y * cosines[k] + start.x * sines[k];
            const float inner_x = centre.x + radius * x, inner_y = centre.y + radius * y;
            out->inner_x[column] = ellipse.xx * inner_x + ellipse.xy * inner_y + ellipse.dx;
            out->inner_y[column] = ellipse.yx * inner_x + ellipse.yy * inner_y + ellipse.dy;
            out->outer_x[column] = ellipse.xx * x + ellipse.xy * y + ellipse.dx;
            out->outer_y[column] = ellipse.yx * x + ellipse.yy * y + ellipse.dy;
        }
    }
}

/* At full resolution if that fits, and then on whole pixels, so that cropping blurs nothing. */
window crop_around(const limbus_boundary *limbus) {
    float reach = 0;
    for (int i = 0; i < BOUNDARY_POINTS; i++)
        reach = max_float(
            max_float(fabsf(limbus->points[i].x - limbus->circle.x), fabsf(limbus->points[i].y - limbus->circle.y)),
            reach);
    reach = clamp(reach, 1, 2 * limbus->circle.r);
    const float scale = max_float(2 * reach / (CROP_SIDE - 6), 1);
    const int side = min_int((int)(2 * reach / scale) + 6, CROP_SIDE);
    return (window){floorf(limbus->circle.x - reach - 2 * scale), floorf(limbus->circle.y - reach - 2 * scale), scale,
                    side, side};
}

VECTORISED void sheet_unwrap(sheet *s, resampler *memory, const limbus_image *image,
                             const limbus_segmentation *segmentation) {
    spokes spoke;
    lay_spokes(segmentation, &spoke);
    const window view = crop_around(&segmentation->iris);
    resample(memory, image, view, s->crop);
    const float inverse = 1 / view.scale;
    float x[SHEET_COLUMNS], y[SHEET_COLUMNS], in_frame[SHEET_COLUMNS / 2], logits[SHEET_COLUMNS / 2];
    for (int row = 0; row < SHEET_ROWS; row++) {
        const float depth = ((float)row + 0.5f) / SHEET_ROWS;
        for (int column = 0; column < SHEET_COLUMNS; column++) {
            x[column] = (mix(spoke.inner_x[column], spoke.outer_x[column], depth) - view.left) * inverse;
            y[column] = (mix(spoke.inner_y[column], spoke.outer_y[column], depth) - view.top) * inverse;
        }
        sample_floats(s->crop, view.width, x, y, SHEET_COLUMNS, s->grey[row]);
    }
    for (int row = 0; row < SHEET_ROWS; row += 2) { /* the mask is no finer than two rows by two columns */
        const float depth = (float)(row + 1) / SHEET_ROWS;
        for (int i = 0; i < SHEET_COLUMNS / 2; i++) {
            x[i] = mix(spoke.inner_x[2 * i], spoke.outer_x[2 * i], depth);
            y[i] = mix(spoke.inner_y[2 * i], spoke.outer_y[2 * i], depth);
            in_frame[i] = (float)is_in_frame(x[i], y[i], view, image->width, image->height);
        }
        map_at_points(segmentation, segmentation->maps.usable, x, y, SHEET_COLUMNS / 2, logits);
        for (int i = 0; i < SHEET_COLUMNS / 2; i++)
            s->usable[row][2 * i] = s->usable[row][2 * i + 1] = (float)(logits[i] > 0) * in_frame[i];
        memcpy(s->usable[row + 1], s->usable[row], sizeof s->usable[row]);
    }
}

/* The sum of WINDOW_COLUMNS values about each column, round the ring: seven sums of seven. */
static ALWAYS_INLINE void sum_across(const float *values, float *restrict sums) {
    enum { PART = 7, HALF = WINDOW_COLUMNS / 2 };
    float wrapped[SHEET_COLUMNS + 2 * HALF], parts[SHEET_COLUMNS + 2 * HALF];
    memcpy(wrapped, values + SHEET_COLUMNS - HALF, HALF * sizeof(float));
    memcpy(wrapped + HALF, values, SHEET_COLUMNS * sizeof(float));
    memcpy(wrapped + HALF + SHEET_COLUMNS, values, HALF * sizeof(float));
    for (int x = 0; x < SHEET_COLUMNS + WINDOW_COLUMNS - PART; x++) {
        float sum = 0;
        for (int i = 0; i < PART; i++)
            sum += wrapped[x + i];
        parts[x] = sum;
    }
    for (int x = 0; x < SHEET_COLUMNS; x++) {
        float sum = 0;
        for (int i = 0; i < PART; i++)
            sum += parts[x + i * PART];
        sums[x] = sum;
    }
}

/* Subtracts the mean and divides by the deviation of the usable pixels in a window, so that neither the light nor
 * what is masked shows in the result. */
VECTORISED void sheet_normalise(const sheet *s, float *restrict normalised) {
    enum { COUNTS, SUMS, SQUARES, MOMENTS, HALF = WINDOW_ROWS / 2 };
    float down[MOMENTS][SHEET_COLUMNS] = {0}, both[MOMENTS][SHEET_COLUMNS];
    for (int row = -HALF; row < SHEET_ROWS; row++) {
        const int changes[] = {row + HALF,
                               row - HALF - 1}; /* the row that enters the window, and the one that leaves */
        for (int k = 0; k < 2; k++) {
            if (changes[k] < 0 || changes[k] >= SHEET_ROWS)
                continue;
            const float sign = k ? -1 : 1;
            for (int x = 0; x < SHEET_COLUMNS; x++) {
                const float weight = sign * s->usable[changes[k]][x], grey = s->grey[changes[k]][x];
                down[COUNTS][x] += weight;
                down[SUMS][x] += weight * grey;
                down[SQUARES][x] += weight * grey * grey;
            }
        }
        if (row < 0)
            continue;
        for (int moment = 0; moment < MOMENTS; moment++)
            sum_across(down[moment], both[moment]);
        float *out = normalised + row * ENCODER_COLUMNS + SHEET_MARGIN;
        for (int x = 0; x < SHEET_COLUMNS; x++)
            out[x] =
                s->usable[row][x] * normalised_grey(s->grey[row][x], both[COUNTS][x], both[SUMS][x], both[SQUARES][x]);
        wrap_sheet_row(out);
    }
}

VECTORISED void sheet_cell_mask(const sheet *s, uint16_t mask[CODE_COLUMNS]) {
    uint16_t cells[CODE_COLUMNS] = {0};
    for (int row = 0; row < CODE_ROWS; row++)
        for (int column = 0; column < CODE_COLUMNS; column++) {
            float usable = 0;
            for (int y = 0; y < CELL_SIDE; y++)
                for (int x = 0; x < CELL_SIDE; x++)
                    usable += s->usable[row * CELL_SIDE + y][column * CELL_SIDE + x];
            cells[column] |= (uint16_t)((usable >= LEAST_USABLE_IN_CELL) << row);
        }
    for (int column = 0; column < CODE_COLUMNS; column++) {
        mask[column] = cells[column];
        for (int k = -EDGE_COLUMNS; k <= EDGE_COLUMNS; k++)
            mask[column] &= cells[(column + k) & (CODE_COLUMNS - 1)];
    }
}
