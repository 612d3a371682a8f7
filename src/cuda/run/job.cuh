/* One image's part in a batch, and the kernels that carry it between the host and a network. */
#pragma once

#include <cub/block/block_reduce.cuh>

#include "cuda/running.h"
#include "cuda/tensor.cuh"

enum { JOB_THREADS = 256 };

/* All zero for a place in the batch that is not taken. */
struct job {
    const uint4 *host_parcel; /* any gpu_sheet, then the pixels */
    uint4 *parcel;
    int parcel_words;
    const uint8_t *pixels; /* in `parcel`, dense */
    int width, height;
    window view;
    pixel_box box;
    void *result;           /* on the host */
    float sum, sum_squares; /* of the window's grey; kernels add to these */
};

/* In every kernel here, blockIdx.y is the job. */
template <typename... Parameters, typename... Arguments>
void launch_for_jobs(void (*kernel)(Parameters...), int jobs, int threads, cudaStream_t queue, Arguments... arguments) {
    launch(kernel, dim3(divide_up(threads, JOB_THREADS), jobs), JOB_THREADS, queue, arguments...);
}

__device__ inline int thread_in_job() {
    await_previous_kernel();
    return blockIdx.x * blockDim.x + threadIdx.x;
}

/* One kernel for the whole batch, where copies would take a call for each image. */
static __global__ void fetch_parcels(const job *jobs) {
    const int first = thread_in_job();
    const job j = jobs[blockIdx.y];
#pragma unroll 4
    for (int i = first; i < j.parcel_words; i += gridDim.x * blockDim.x)
        j.parcel[i] = __ldcv(j.host_parcel + i);
}

__device__ inline bool in_box(pixel_box box, int x, int y) {
    return x >= box.x0 && x < box.x1 && y >= box.y0 && y < box.y1;
}

/* As resample does. Each job has `room` floats of `grey`. */
static __global__ void resample_windows(job *jobs, int room, float *grey) {
    using reduction = cub::BlockReduce<float, JOB_THREADS>;
    __shared__ reduction::TempStorage scratch[2];
    const int i = thread_in_job();
    job &j = jobs[blockIdx.y];
    const window view = j.view;
    if ((int)(blockIdx.x * blockDim.x) >= view.width * view.height)
        return;
    const int x = i % view.width, y = i / view.width;
    float mean = 0;
    if (in_box(j.box, x, y)) {
        const pixel_span columns = span_of(view.left + x * view.scale, view.scale, j.width);
        const pixel_span rows = span_of(view.top + y * view.scale, view.scale, j.height);
        for (int row = (int)rows.from; row < rows.to; row++) {
            const uint8_t *pixels = j.pixels + (size_t)row * j.width;
            float sum = 0;
            for (int column = (int)columns.from; column < columns.to; column++)
                sum += span_overlap(columns, column) * pixels[column];
            mean += span_overlap(rows, row) * sum;
        }
        mean /= (rows.to - rows.from) * (columns.to - columns.from);
    }
    if (y < view.height)
        grey[(size_t)blockIdx.y * room + i] = mean;
    const float sum = reduction(scratch[0]).Sum(mean), squares = reduction(scratch[1]).Sum(mean * mean);
    if (threadIdx.x == 0) {
        atomicAdd(&j.sum, sum);
        atomicAdd(&j.sum_squares, squares);
    }
}

/* Every channel of the input gets the same grey. */
__device__ inline void set_input(tensor<half> input, int pixel, float value) {
    pack<4> values;
#pragma unroll
    for (int channel = 0; channel < 4; channel++)
        values.at[channel] = channel < input.channels ? value : 0;
    input.store(pixel, 0, values);
}

static __global__ void standardise_windows(const job *jobs, const float *grey, tensor<half> input) {
    const int i = thread_in_job(), size = input.height * input.width, pixel = blockIdx.y * size + i;
    const job &j = jobs[blockIdx.y];
    const float count = max((j.box.x1 - j.box.x0) * (j.box.y1 - j.box.y0), 1), mean = j.sum / count;
    if (i < size)
        set_input(input, pixel,
                  in_box(j.box, i % input.width, i / input.width)
                      ? (grey[pixel] - mean) * standard_gain(mean, j.sum_squares / count)
                      : 0);
}

/* As dense floats, four to a thread. */
static __global__ void deliver_maps(const job *jobs, tensor<half> output) {
    const int first = 4 * thread_in_job(), pixels = output.height * output.width, size = pixels * output.channels;
    float4 *result = (float4 *)jobs[blockIdx.y].result;
    if (!result || first >= size)
        return;
    const auto value = [&](int k) {
        const int i = min(first + k, size - 1);
        return output.load<1>(blockIdx.y * pixels + i / output.channels, i % output.channels).at[0];
    };
    result[first / 4] = {value(0), value(1), value(2), value(3)};
}
