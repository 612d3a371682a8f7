/* A batch of tensors on the GPU, and the one way in which kernels sweep over it. */
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "cuda/runtime.cuh"
#include "nn/graph.h"

#define EACH_LANE _Pragma("unroll") for (int lane = 0; lane < LANES; lane++)

enum { WIDEST_PACK = 8, SWEEP_THREADS = 256 };

/* Neighbouring channels of one pixel. */
template <int LANES> struct pack { float at[LANES]; };

struct place {
    int sample, y, x;
};

/* A view, laid out [sample][row][column][channel]. Pixels are counted through all samples. */
template <typename T> struct tensor {
    T *data;
    int samples, height, width, channels;
    int step; /* elements from one pixel to the next */

    template <int LANES> struct alignas(LANES * sizeof(T)) stored { T at[LANES]; };

    __host__ __device__ int pixels() const {
        return samples * height * width;
    }
    size_t elements() const {
        return (size_t)pixels() * step;
    }
    tensor slice(int first, int count) const {
        return {data + first, samples, height, width, count, step};
    }
    bool packs_by(int lanes) const {
        return channels % lanes == 0 && step % lanes == 0 && (uintptr_t)data % (lanes * sizeof(T)) == 0;
    }
    __device__ place place_of(int pixel) const {
        return {pixel / (height * width), pixel / width % height, pixel % width};
    }
    __device__ int pixel_at(int sample, int y, int x) const {
        return (sample * height + y) * width + x;
    }
    __device__ bool holds(int y, int x) const {
        return (unsigned)y < (unsigned)height && (unsigned)x < (unsigned)width;
    }
    template <int LANES> __device__ pack<LANES> load(int pixel, int channel) const {
        const stored<LANES> raw = *(const stored<LANES> *)(data + (size_t)pixel * step + channel);
        pack<LANES> values;
        EACH_LANE values.at[lane] = (float)raw.at[lane];
        return values;
    }
    /* With `adding`, to what is there. */
    template <int LANES> __device__ void store(int pixel, int channel, pack<LANES> values, bool adding = false) const {
        const pack<LANES> before = adding ? load<LANES>(pixel, channel) : pack<LANES>{};
        stored<LANES> raw;
        EACH_LANE raw.at[lane] = (T)(before.at[lane] + values.at[lane]);
        *(stored<LANES> *)(data + (size_t)pixel * step + channel) = raw;
    }
};

template <typename T> tensor<T> tensor_over(T *data, int samples, nn_shape shape, int step) {
    return {data, samples, shape.height, shape.width, shape.channels, step};
}

template <int LANES> __device__ void add_scaled(pack<LANES> &sum, float weight, pack<LANES> values) {
    EACH_LANE sum.at[lane] += weight * values.at[lane];
}

template <int LANES> __device__ pack<LANES> rectified_if(bool rectify, pack<LANES> values) {
    EACH_LANE values.at[lane] = rectify ? fmaxf(values.at[lane], 0) : values.at[lane];
    return values;
}

/* A thread keeps to one pack of channels, so that it works out their constants once. */
struct share {
    int channel, first, end, stride;
};
#define EACH_PIXEL(mine) for (int pixel = (mine).first; pixel < (mine).end; pixel += (mine).stride)

template <int LANES, typename Layer>
__global__ void __launch_bounds__(SWEEP_THREADS) sweep_kernel(Layer layer, int pixels) {
    await_previous_kernel();
    layer.template run<LANES>({(int)(blockIdx.y * blockDim.x + threadIdx.x) * LANES,
                               (int)(blockIdx.x * blockDim.y + threadIdx.y), pixels, (int)(gridDim.x * blockDim.y)});
}

/* Adds the threads' `sums` into `totals`, which has one for each channel. Every thread of a sweep must call it. */
template <int LANES> __device__ void add_up(pack<LANES> sums, share mine, float *totals) {
    __shared__ float partial[LANES][SWEEP_THREADS];
    const int thread = threadIdx.y * blockDim.x + threadIdx.x;
    for (int rows = blockDim.y; rows > 1;) {
        const int kept = divide_up(rows, 2);
        if (threadIdx.y >= kept && threadIdx.y < rows)
            EACH_LANE partial[lane][thread] = sums.at[lane];
        __syncthreads();
        if (threadIdx.y + kept < rows)
            EACH_LANE sums.at[lane] += partial[lane][thread + kept * blockDim.x];
        rows = kept;
    }
    __syncthreads();
    if (threadIdx.y == 0)
        EACH_LANE atomicAdd(totals + mine.channel + lane, sums.at[lane]);
}

/* A layer that adds up wants fewer, longer threads than one that only writes. */
struct sweep_size {
    int pixels_per_thread, most_blocks;
};
constexpr sweep_size WRITING = {1, 1056}, ADDING_UP = {4, 396};

/* Runs `layer.run<LANES>(share)` over the pixels and channels of `over`, with the widest packs that it and the
 * layer's other tensors allow. */
template <typename Layer, typename T, typename... Others>
void sweep(cudaStream_t queue, Layer layer, sweep_size size, tensor<T> over, Others... others) {
    const auto fits = [&](int lanes) { return (over.packs_by(lanes) && ... && others.packs_by(lanes)); };
    const int lanes = fits(WIDEST_PACK) ? WIDEST_PACK : fits(2) ? 2 : 1, packs = over.channels / lanes;
    int across = std::min(packs, SWEEP_THREADS / 2);
    while (packs % across)
        across--;
    const int down = SWEEP_THREADS / across, bands = packs / across;
    const int blocks =
        std::min(divide_up(over.pixels(), down * size.pixels_per_thread), divide_up(size.most_blocks, bands));
    launch(lanes == 1   ? sweep_kernel<1, Layer>
           : lanes == 2 ? sweep_kernel<2, Layer>
                        : sweep_kernel<WIDEST_PACK, Layer>,
           dim3(blocks, bands), dim3(across, down), queue, layer, over.pixels());
}
