/* Batch norm in training, with the ReLU that may follow it. cuDNN's fuses no ReLU for most shapes, and cannot read a
 * part of a concatenation in place. The formulas are those of lab/gradients.c. */
#pragma once

#include "cuda/tensor.cuh"

template <typename T> struct batch_norm {
    tensor<T> in, out, in_gradient, out_gradient;
    const float *weights;
    float *weight_gradients; /* zero at the start of a pass; gets the batch's mean and variance too */
    float *moments;          /* likewise zero; gets the means of x and of its square */
    float epsilon;
    bool relu, adding;

    /* With n = (x - mean) * sharpness, y = n * scale + shift. */
    template <int LANES> struct constants {
        float mean[LANES], variance[LANES], sharpness[LANES], scale[LANES], shift[LANES];
    };

    template <int LANES> __device__ constants<LANES> constants_of(int channel) const {
        constants<LANES> k;
        EACH_LANE {
            k.mean[lane] = moments[channel + lane];
            k.variance[lane] = fmaxf(moments[in.channels + channel + lane] - k.mean[lane] * k.mean[lane], 0);
            k.sharpness[lane] = rsqrtf(k.variance[lane] + epsilon);
            k.scale[lane] = weights[channel + lane];
            k.shift[lane] = weights[in.channels + channel + lane];
        }
        return k;
    }

    template <int LANES> __device__ pack<LANES> normalised(const constants<LANES> &k, int pixel, int channel) const {
        pack<LANES> n = in.template load<LANES>(pixel, channel);
        EACH_LANE n.at[lane] = (n.at[lane] - k.mean[lane]) * k.sharpness[lane];
        return n;
    }

    /* The output's gradient, where the ReLU let the value through. */
    template <int LANES>
    __device__ pack<LANES> passed(const constants<LANES> &k, pack<LANES> n, int pixel, int channel) const {
        pack<LANES> dy = out_gradient.template load<LANES>(pixel, channel);
        EACH_LANE dy.at[lane] = !relu || n.at[lane] * k.scale[lane] + k.shift[lane] > 0 ? dy.at[lane] : 0;
        return dy;
    }
};

template <typename T> struct measure_moments {
    batch_norm<T> b;

    template <int LANES> __device__ void run(share mine) const {
        pack<LANES> sums = {}, squares = {};
        const float weight = 1.0f / mine.end;
#pragma unroll 4
        EACH_PIXEL(mine) {
            const pack<LANES> x = b.in.template load<LANES>(pixel, mine.channel);
            add_scaled(sums, weight, x);
            EACH_LANE squares.at[lane] += weight * x.at[lane] * x.at[lane];
        }
        add_up(sums, mine, b.moments);
        add_up(squares, mine, b.moments + b.in.channels);
    }
};

template <typename T> struct normalise {
    batch_norm<T> b;

    template <int LANES> __device__ void run(share mine) const {
        const auto k = b.template constants_of<LANES>(mine.channel);
        if (mine.first == 0)
            EACH_LANE {
                b.weight_gradients[2 * b.in.channels + mine.channel + lane] = k.mean[lane];
                b.weight_gradients[3 * b.in.channels + mine.channel + lane] = k.variance[lane];
            }
        EACH_PIXEL(mine) {
            pack<LANES> y = b.normalised(k, pixel, mine.channel);
            EACH_LANE y.at[lane] = y.at[lane] * k.scale[lane] + k.shift[lane];
            b.out.store(pixel, mine.channel, rectified_if(b.relu, y));
        }
    }
};

template <typename T> struct norm_weight_gradients {
    batch_norm<T> b;

    template <int LANES> __device__ void run(share mine) const {
        const auto k = b.template constants_of<LANES>(mine.channel);
        pack<LANES> of_scale = {}, of_shift = {};
#pragma unroll 2
        EACH_PIXEL(mine) {
            const pack<LANES> n = b.normalised(k, pixel, mine.channel), dy = b.passed(k, n, pixel, mine.channel);
            EACH_LANE of_scale.at[lane] += dy.at[lane] * n.at[lane];
            add_scaled(of_shift, 1, dy);
        }
        add_up(of_scale, mine, b.weight_gradients);
        add_up(of_shift, mine, b.weight_gradients + b.in.channels);
    }
};

/* dx = scale * sharpness * (dy - mean(dy) - n * mean(dy * n)) */
template <typename T> struct norm_input_gradient {
    batch_norm<T> b;

    template <int LANES> __device__ void run(share mine) const {
        const auto k = b.template constants_of<LANES>(mine.channel);
        float mean_dy_n[LANES], mean_dy[LANES];
        EACH_LANE {
            mean_dy_n[lane] = b.weight_gradients[mine.channel + lane] / mine.end;
            mean_dy[lane] = b.weight_gradients[b.in.channels + mine.channel + lane] / mine.end;
        }
        EACH_PIXEL(mine) {
            const pack<LANES> n = b.normalised(k, pixel, mine.channel);
            pack<LANES> d = b.passed(k, n, pixel, mine.channel);
            EACH_LANE d.at[lane] =
                k.scale[lane] * k.sharpness[lane] * (d.at[lane] - mean_dy[lane] - n.at[lane] * mean_dy_n[lane]);
            b.in_gradient.store(pixel, mine.channel, d, b.adding);
        }
    }
};

template <typename T> void batch_norm_forward(cudaStream_t queue, batch_norm<T> b) {
    sweep(queue, measure_moments<T>{b}, ADDING_UP, b.in);
    sweep(queue, normalise<T>{b}, WRITING, b.in, b.out);
}

template <typename T> void batch_norm_backward(cudaStream_t queue, batch_norm<T> b) {
    sweep(queue, norm_weight_gradients<T>{b}, ADDING_UP, b.in, b.out_gradient);
    sweep(queue, norm_input_gradient<T>{b}, WRITING, b.in, b.out_gradient, b.in_gradient);
}
