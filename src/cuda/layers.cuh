/* The forward layers other than convolutions, shared by running and training. */
#pragma once

#include "cuda/tensor.cuh"

/* out (+)= relu?(in * scale + shift + addend). Each of the three may be absent. */
template <typename In, typename Out> struct blend {
    tensor<In> in;
    tensor<Out> out;
    bool adding = false, relu = false;
    tensor<Out> addend = {};
    const float *scale = nullptr, *shift = nullptr;

    template <int LANES> __device__ void run(share mine) const {
        pack<LANES> factor, offset;
        EACH_LANE {
            factor.at[lane] = scale ? scale[mine.channel + lane] : 1;
            offset.at[lane] = shift ? shift[mine.channel + lane] : 0;
        }
        EACH_PIXEL(mine) {
            pack<LANES> values = in.template load<LANES>(pixel, mine.channel);
            EACH_LANE values.at[lane] = values.at[lane] * factor.at[lane] + offset.at[lane];
            if (addend.data)
                add_scaled(values, 1, addend.template load<LANES>(pixel, mine.channel));
            out.store(pixel, mine.channel, rectified_if(relu, values), adding);
        }
    }
    void queue_on(cudaStream_t queue) const {
        sweep(queue, *this, WRITING, out, in, addend);
    }
};

template <typename In, typename Out>
void copy_tensor(cudaStream_t queue, tensor<In> in, tensor<Out> out, bool adding = false) {
    blend<In, Out>{in, out, adding}.queue_on(queue);
}

/* Each output is 3/4 of the nearest input and 1/4 of the next nearest, along each axis; edges repeat. */
template <typename T> struct upsample {
    tensor<T> in, out, addend = {};
    bool relu = false;

    template <int LANES> __device__ void run(share mine) const {
        EACH_PIXEL(mine) {
            const place at = out.place_of(pixel);
            const int rows[] = {at.y / 2, min(max(at.y / 2 + (at.y % 2 ? 1 : -1), 0), in.height - 1)};
            const int columns[] = {at.x / 2, min(max(at.x / 2 + (at.x % 2 ? 1 : -1), 0), in.width - 1)};
            pack<LANES> sum = addend.data ? addend.template load<LANES>(pixel, mine.channel) : pack<LANES>{};
#pragma unroll
            for (int i = 0; i < 4; i++)
                add_scaled(sum, (i / 2 ? 0.25f : 0.75f) * (i % 2 ? 0.25f : 0.75f),
                           in.template load<LANES>(in.pixel_at(at.sample, rows[i / 2], columns[i % 2]), mine.channel));
            out.store(pixel, mine.channel, rectified_if(relu, sum));
        }
    }
    void queue_on(cudaStream_t queue) const {
        sweep(queue, *this, WRITING, out, in, addend);
    }
};

/* Between `blocks`, whose channels are [row][column][channel] of a block, and the `pixels` that those stand for. */
template <typename T> struct pixel_shuffle {
    tensor<T> blocks, pixels;
    bool backward = false, adding = false;

    template <int LANES> __device__ void run(share mine) const {
        const int side = pixels.width / blocks.width;
        EACH_PIXEL(mine) {
            const place at = pixels.place_of(pixel);
            const int block = blocks.pixel_at(at.sample, at.y / side, at.x / side);
            const int channel = (at.y % side * side + at.x % side) * pixels.channels + mine.channel;
            if (backward)
                blocks.store(block, channel, pixels.template load<LANES>(pixel, mine.channel), adding);
            else
                pixels.store(pixel, mine.channel, blocks.template load<LANES>(block, channel));
        }
    }
    void queue_on(cudaStream_t queue) const {
        sweep(queue, *this, WRITING, pixels, blocks);
    }
};

template <typename T> struct pool {
    tensor<T> in, out;
    nn_window window;
    bool average;
    uint16_t *winners = nullptr; /* if wanted: the tap that gave each greatest value, [pixel][channel] */

    template <int LANES> __device__ void run(share mine) const {
        const int taps = window.kernel * window.kernel;
        EACH_PIXEL(mine) {
            const place at = out.place_of(pixel);
            pack<LANES> sum = {}, greatest;
            int winner[LANES] = {};
            EACH_LANE greatest.at[lane] = -INFINITY;
            for (int tap = 0; tap < taps; tap++) {
                const int y = at.y * window.stride - window.pad + tap / window.kernel;
                const int x = at.x * window.stride - window.pad + tap % window.kernel;
                if (!in.holds(y, x))
                    continue;
                const pack<LANES> values = in.template load<LANES>(in.pixel_at(at.sample, y, x), mine.channel);
                add_scaled(sum, 1.0f / taps, values);
                EACH_LANE if (values.at[lane] > greatest.at[lane]) {
                    greatest.at[lane] = values.at[lane];
                    winner[lane] = tap;
                }
            }
            out.store(pixel, mine.channel, average ? sum : greatest);
            if (winners)
                EACH_LANE winners[(size_t)pixel * out.channels + mine.channel + lane] = winner[lane];
        }
    }
    void queue_on(cudaStream_t queue) const {
        sweep(queue, *this, WRITING, out, in);
    }
};
