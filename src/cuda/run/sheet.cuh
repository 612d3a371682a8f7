/* iris/sheet.c and the encoder's signs, for a batch. */
#pragma once

#include "cuda/run/job.cuh"
#include "iris/segment.h"

struct alignas(8) sheet_pixel {
    float grey, usable;
};

/* `crops` comes from resample_windows. */
static __global__ void unwrap_sheets(const job *jobs, const float *crops, sheet_pixel *sheets) {
    const int i = thread_in_job(), row = i / SHEET_COLUMNS, column = i % SHEET_COLUMNS;
    const gpu_sheet *s = (const gpu_sheet *)jobs[blockIdx.y].parcel;
    if (!s)
        return;
    const auto point = [&](int spoke, float depth) {
        return limbus_point{mix(s->rays.inner_x[spoke], s->rays.outer_x[spoke], depth / SHEET_ROWS),
                            mix(s->rays.inner_y[spoke], s->rays.outer_y[spoke], depth / SHEET_ROWS)};
    };
    const window view = s->crop;
    const plane crop = {crops + blockIdx.y * CROP_SIDE * CROP_SIDE, view.width, view.height, 1};
    const limbus_point at = point(column, row + 0.5f), of_mask = point(column & ~1, row | 1);
    const bool in_frame = is_in_frame(of_mask.x, of_mask.y, view, s->image_width, s->image_height);
    sheets[blockIdx.y * SHEET_SIZE + i] = {
        plane_sample(crop, (at.x - view.left) / view.scale, (at.y - view.top) / view.scale),
        (float)(in_frame && map_at(&s->segmentation, s->segmentation.maps.usable, of_mask.x, of_mask.y) > 0)};
}

/* A block takes a row, and a thread a column. */
static __global__ void normalise_sheets(const sheet_pixel *sheets, tensor<half> input) {
    __shared__ float3 down[SHEET_COLUMNS];
    await_previous_kernel();
    const int row = blockIdx.x, column = threadIdx.x;
    const sheet_pixel *own = sheets + blockIdx.y * SHEET_SIZE + column;
    float3 moments = {};
    for (int y = max(row - WINDOW_ROWS / 2, 0); y <= min(row + WINDOW_ROWS / 2, SHEET_ROWS - 1); y++) {
        const sheet_pixel p = own[y * SHEET_COLUMNS];
        moments = {moments.x + p.usable, moments.y + p.usable * p.grey, moments.z + p.usable * p.grey * p.grey};
    }
    down[column] = moments;
    __syncthreads();
    moments = {};
    for (int x = column - WINDOW_COLUMNS / 2; x <= column + WINDOW_COLUMNS / 2; x++) {
        const float3 part = down[x & (SHEET_COLUMNS - 1)];
        moments = {moments.x + part.x, moments.y + part.y, moments.z + part.z};
    }
    const sheet_pixel p = own[row * SHEET_COLUMNS];
    const float value = p.usable * normalised_grey(p.grey, moments.x, moments.y, moments.z);
    for (int x = (column + SHEET_MARGIN) % SHEET_COLUMNS; x < ENCODER_COLUMNS; x += SHEET_COLUMNS)
        set_input(input, input.pixel_at(blockIdx.y, row, x), value);
}

/* A block takes a job, and a thread one plane of one column. */
static __global__ void __launch_bounds__(CODE_COLUMNS *CODE_PLANES)
    deliver_codes(const job *jobs, const sheet_pixel *sheets, tensor<half> output) {
    __shared__ unsigned cells[CODE_COLUMNS];
    __shared__ __align__(16) gpu_code code;
    const int column = threadIdx.x, plane = threadIdx.y;
    await_previous_kernel();
    if (!jobs[blockIdx.y].result)
        return;
    if (plane == 0)
        cells[column] = 0;
    __syncthreads();
    for (int row = threadIdx.y; row < CODE_ROWS; row += blockDim.y) {
        const sheet_pixel *corner = sheets + blockIdx.y * SHEET_SIZE + CELL_SIDE * (row * SHEET_COLUMNS + column);
        float usable = 0;
        for (int i = 0; i < CELL_SIDE * CELL_SIDE; i++)
            usable += corner[i / CELL_SIDE * SHEET_COLUMNS + i % CELL_SIDE].usable;
        atomicOr(&cells[column], (usable >= (float)LEAST_USABLE_IN_CELL) << row);
    }
    unsigned signs = 0, mask = ~0u;
    for (int row = 0; row < CODE_ROWS; row++)
        signs |= (output.load<1>(output.pixel_at(blockIdx.y, row, column + SHEET_MARGIN / CELL_SIDE), plane).at[0] > 0)
                 << row;
    code.signs[column * blockDim.y + plane] = signs;
    __syncthreads();
    for (int x = column - EDGE_COLUMNS; x <= column + EDGE_COLUMNS; x++)
        mask &= cells[x & (CODE_COLUMNS - 1)];
    if (plane == 0)
        code.mask[column] = mask;
    __syncthreads();
    for (unsigned i = plane * CODE_COLUMNS + column; i < sizeof code / sizeof(uint4); i += blockDim.y * CODE_COLUMNS)
        ((uint4 *)jobs[blockIdx.y].result)[i] = ((const uint4 *)&code)[i]; /* whole words cross the bus best */
}
