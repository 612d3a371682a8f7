/* The losses of lab/map_loss.h on the GPU. */
#pragma once

#include <cub/block/block_reduce.cuh>

#include "cuda/runtime.cuh"
#include "lab/map_maths.h"
#include "nn/graph.h"

enum { LOSS_THREADS = 256, LOSS_PIXELS_PER_THREAD = 4 };

struct loss_arrays {
    const float *outputs, *labels;
    float *gradients;
    map_sums *sums; /* [sample][map] */
    float *loss;
    int pixels;   /* of a sample */
    bool classes; /* the outputs are a softmax's logits */
};

/* One pixel of the sample that the block works on. */
template <int MAPS> struct judged_pixel {
    float outputs[MAPS], rivals[MAPS], targets[MAPS];

    __device__ judged_pixel(const loss_arrays &a, int pixel) {
        for (int k = 0; k < MAPS; k++) {
            outputs[k] = a.outputs[((size_t)blockIdx.y * a.pixels + pixel) * MAPS + k];
            targets[k] = a.labels[((size_t)blockIdx.y * (a.pixels + 1) + pixel) * MAPS + k];
        }
        for (int k = 0; k < MAPS; k++)
            rivals[k] = a.classes ? class_rivals(outputs, MAPS, k) : 0;
    }
};

template <int MAPS> __global__ void sum_maps(loss_arrays a) {
    using reduction = cub::BlockReduce<map_sums, LOSS_THREADS>;
    __shared__ typename reduction::TempStorage scratch[MAPS];
    const auto add = [](map_sums x, map_sums y) {
        return map_sums{x.entropy + y.entropy, x.both + y.both, x.either + y.either};
    };
    map_sums sums[MAPS] = {};
    await_previous_kernel();
    for (int pixel = blockIdx.x * LOSS_THREADS + threadIdx.x; pixel < a.pixels; pixel += gridDim.x * LOSS_THREADS) {
        const judged_pixel<MAPS> p(a, pixel);
        for (int k = 0; k < MAPS; k++)
            sums[k] = add(sums[k], map_terms(p.outputs[k] - p.rivals[k], p.targets[k]));
    }
    for (int k = 0; k < MAPS; k++) {
        const map_sums own = reduction(scratch[k]).Reduce(sums[k], add);
        map_sums *total = &a.sums[blockIdx.y * MAPS + k];
        if (threadIdx.x == 0) {
            atomicAdd(&total->entropy, own.entropy);
            atomicAdd(&total->both, own.both);
            atomicAdd(&total->either, own.either);
        }
    }
}

template <int MAPS> __global__ void pull_maps(loss_arrays a) {
    const int pixel = blockIdx.x * LOSS_THREADS + threadIdx.x;
    await_previous_kernel();
    if (pixel >= a.pixels)
        return;
    const judged_pixel<MAPS> p(a, pixel);
    const float *weights = a.labels + ((size_t)blockIdx.y * (a.pixels + 1) + a.pixels) * MAPS;
    float of_maps[MAPS];
    for (int k = 0; k < MAPS; k++) {
        const map_score score = map_score_of(a.sums[blockIdx.y * MAPS + k], a.pixels);
        const float gain = weights[k] / gridDim.y;
        of_maps[k] =
            gain * map_gradient(sigmoid(p.outputs[k] - p.rivals[k]), p.targets[k], score.dice, score.inverse, a.pixels);
        if (pixel == 0)
            atomicAdd(a.loss, gain * score.loss);
    }
    for (int k = 0; k < MAPS; k++)
        a.gradients[((size_t)blockIdx.y * a.pixels + pixel) * MAPS + k] =
            a.classes ? class_gradient(p.outputs, p.rivals, of_maps, MAPS, k) : of_maps[k];
}

class gpu_map_loss {
  public:
    gpu_map_loss(nn_shape output, int sample_count, bool of_classes)
        : shape(output), samples(sample_count), classes(of_classes) {
    }

    size_t label_floats() const {
        return samples * (nn_size(shape) + shape.channels);
    }

    /* The mean over the samples, on the device. */
    const float *result() const {
        return loss.get();
    }

    /* Queued ahead of the forward pass, where it delays nothing. */
    void clear(cudaStream_t queue) {
        clear_later(sums.get(), samples * shape.channels, queue);
        clear_later(loss.get(), 1, queue);
    }

    void queue_on(cudaStream_t queue, const float *outputs, const float *labels, float *gradients) {
        const loss_arrays a = {outputs, labels, gradients, sums.get(), loss.get(), shape.height * shape.width, classes};
        switch (shape.channels) {
        case 1:
            return run<1>(queue, a);
        case 2:
            return run<2>(queue, a);
        case 4:
            return run<4>(queue, a);
        default:
            throw std::runtime_error("a network that is trained on a GPU gives 1, 2 or 4 maps");
        }
    }

  private:
    const nn_shape shape;
    const int samples;
    const bool classes;
    const device_array<map_sums> sums = device_new<map_sums>(samples * shape.channels);
    const device_array<float> loss = device_new<float>(1);

    template <int MAPS> void run(cudaStream_t queue, loss_arrays a) {
        const int blocks = divide_up(a.pixels, LOSS_THREADS);
        launch(sum_maps<MAPS>, dim3(divide_up(blocks, LOSS_PIXELS_PER_THREAD), samples), LOSS_THREADS, queue, a);
        launch(pull_maps<MAPS>, dim3(blocks, samples), LOSS_THREADS, queue, a);
    }
};
