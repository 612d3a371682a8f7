/* The backward passes of the layers without weights, and of a bias. Each input pixel gathers, so none needs atomics. */
#pragma once

#include "cuda/layers.cuh"
#include "nn/dropout.h"

/* The gradient of a layer's output, and that of its input, which is written or, with `adding`, added to. */
template <typename T> struct flow {
    tensor<T> from, to;
    bool adding;
};

template <typename Layer> void sweep_back(cudaStream_t queue, Layer layer) {
    sweep(queue, layer, WRITING, layer.gradient.to, layer.gradient.from);
}

template <typename T> struct bias_gradient {
    tensor<T> gradient;
    float *totals;

    template <int LANES> __device__ void run(share mine) const {
        pack<LANES> sums = {};
#pragma unroll 4
        EACH_PIXEL(mine) add_scaled(sums, 1, gradient.template load<LANES>(pixel, mine.channel));
        add_up(sums, mine, totals);
    }
};

template <typename T> struct relu_gradient {
    flow<T> gradient;
    tensor<T> out;

    template <int LANES> __device__ void run(share mine) const {
        EACH_PIXEL(mine) {
            const pack<LANES> values = out.template load<LANES>(pixel, mine.channel);
            pack<LANES> d = gradient.from.template load<LANES>(pixel, mine.channel);
            EACH_LANE d.at[lane] = values.at[lane] > 0 ? d.at[lane] : 0;
            gradient.to.store(pixel, mine.channel, d, gradient.adding);
        }
    }
};

/* Forward and backward are the same product. */
template <typename T> struct dropout {
    flow<T> gradient;
    float rate;
    int node;
    const uint32_t *pass_seed;

    template <int LANES> __device__ void run(share mine) const {
        const uint32_t seed = nn_dropout_seed(*pass_seed, node);
        EACH_PIXEL(mine) {
            pack<LANES> d = gradient.from.template load<LANES>(pixel, mine.channel);
            EACH_LANE d.at[lane] *=
                nn_dropout_gain(seed, (uint32_t)pixel * gradient.to.channels + mine.channel + lane, rate);
            gradient.to.store(pixel, mine.channel, d, gradient.adding);
        }
    }
};

/* Input i went into outputs 2i - 1 to 2i + 2; past an edge, its share went to the output on the edge. */
template <typename T> struct upsample_gradient {
    flow<T> gradient;

    template <int LANES> __device__ void run(share mine) const {
        const tensor<T> &from = gradient.from;
        EACH_PIXEL(mine) {
            const place at = gradient.to.place_of(pixel);
            pack<LANES> sum = {};
#pragma unroll
            for (int i = 0; i < 16; i++) {
                const int y = min(max(2 * at.y - 1 + i / 4, 0), from.height - 1);
                const int x = min(max(2 * at.x - 1 + i % 4, 0), from.width - 1);
                add_scaled(sum, (i / 4 % 3 ? 0.75f : 0.25f) * (i % 4 % 3 ? 0.75f : 0.25f),
                           from.template load<LANES>(from.pixel_at(at.sample, y, x), mine.channel));
            }
            gradient.to.store(pixel, mine.channel, sum, gradient.adding);
        }
    }
};

template <typename T> struct pool_gradient {
    flow<T> gradient;
    nn_window window;
    const uint16_t *winners; /* null for an average */

    template <int LANES> __device__ void run(share mine) const {
        const tensor<T> &from = gradient.from;
        EACH_PIXEL(mine) {
            const place at = gradient.to.place_of(pixel);
            const int padded_y = at.y + window.pad, padded_x = at.x + window.pad;
            pack<LANES> sum = {};
            for (int row = padded_y % window.stride; row < window.kernel; row += window.stride)
                for (int column = padded_x % window.stride; column < window.kernel; column += window.stride) {
                    const int y = (padded_y - row) / window.stride, x = (padded_x - column) / window.stride;
                    if (!from.holds(y, x))
                        continue;
                    const int source = from.pixel_at(at.sample, y, x), tap = row * window.kernel + column;
                    const pack<LANES> d = from.template load<LANES>(source, mine.channel);
                    EACH_LANE sum.at[lane] += !winners ? d.at[lane] / (window.kernel * window.kernel)
                                              : winners[(size_t)source * from.channels + mine.channel + lane] == tap
                                                  ? d.at[lane]
                                                  : 0;
                }
            gradient.to.store(pixel, mine.channel, sum, gradient.adding);
        }
    }
};
