/* A convolution with its bias, addition and ReLU, in half precision on tensor cores.
 *
 * cuDNN's kernels are tiled for hundreds of channels, and take several microseconds however small the layer. Here a
 * warp reads its operands straight into the registers that mma.m16n8k16 wants. The order of a sum's terms, and of the
 * channels, is ours to choose: each thread takes four neighbouring channels, a "quad", on the way in and out. */
#pragma once

#include "cuda/tensor.cuh"
#include "nn/fuse.h"

enum { QUAD = 4, TILE_SIDE = 16, WARP = 32, CONV_WARPS = 8, NOWHERE = -(1 << 14) };

/* One quad of a kernel's window, relative to the window's corner. */
struct alignas(8) tap {
    int16_t down, across;
    int offset; /* in elements; of a transposed convolution, only the channel */
};

struct conv_arguments {
    tensor<half> in, out, addend;
    const tap *taps;      /* [slice][quad]; a slice is 16 terms of the sum */
    const uint4 *filters; /* [group of 16 channels][slice][thread] */
    const float *bias;
    int slices, stride;
    bool relu;
};

/* A warp makes TILES x 16 pixels of GROUPS x 16 channels. SPLIT warps share one sum, and each has DEPTH slices of it in
 * flight. */
template <int TILES, int GROUPS, int SPLIT, int DEPTH, bool TRANSPOSED = false> struct conv_warp {
    enum { PIXELS_PER_BLOCK = CONV_WARPS / SPLIT * TILES * TILE_SIDE, GROUPS_PER_BLOCK = GROUPS };

    const conv_arguments &a;
    const int quad = threadIdx.x % QUAD, first_group = blockIdx.y * GROUPS;
    const int first_pixel =
        blockIdx.x * PIXELS_PER_BLOCK + threadIdx.y / SPLIT * TILES * TILE_SIDE + threadIdx.x / QUAD;
    place corners[2 * TILES]; /* of the windows of this thread's pixels, which are 8 apart */
    int starts[2 * TILES];
    float sums[TILES][GROUPS][2][4] = {};

    __device__ explicit conv_warp(const conv_arguments &arguments) : a(arguments) {
#pragma unroll
        for (int row = 0; row < 2 * TILES; row++) {
            const int pixel = first_pixel + 8 * row, stride = TRANSPOSED ? 1 : a.stride;
            const place at = a.out.place_of(pixel);
            corners[row] = {at.sample, pixel < a.out.pixels() ? at.y * stride : NOWHERE, at.x * stride};
            starts[row] = a.in.pixel_at(at.sample, corners[row].y, corners[row].x) * a.in.step;
        }
    }

    __device__ uint2 read_quad(int row, tap t) const {
        int y = corners[row].y + t.down, x = corners[row].x + t.across, at = starts[row] + t.offset;
        if (TRANSPOSED) {
            y = y % a.stride || x % a.stride ? NOWHERE : y / a.stride;
            x /= a.stride;
            at = a.in.pixel_at(corners[row].sample, y, x) * a.in.step + t.offset;
        }
        return a.in.holds(y, x) ? *(const uint2 *)(a.in.data + at) : uint2{};
    }

    __device__ static void multiply_add(float (&c)[4], uint2 upper, uint2 lower, uint32_t b0, uint32_t b1) {
        asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
            : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
            : "r"(upper.x), "r"(lower.x), "r"(upper.y), "r"(lower.y), "r"(b0), "r"(b1));
    }

    __device__ void accumulate() {
        const int first = threadIdx.y % SPLIT;
        int slice = first;
        do {
            tap taps[DEPTH];
            uint4 filters[DEPTH][GROUPS];
#pragma unroll
            for (int d = 0; d < DEPTH; d++) {
                const int own = min(slice + d * SPLIT, a.slices); /* one past the last is all NOWHERE */
                taps[d] = a.taps[own * QUAD + quad];
#pragma unroll
                for (int g = 0; g < GROUPS; g++)
                    filters[d][g] = __ldg(&a.filters[((first_group + g) * (a.slices + 1) + own) * WARP + threadIdx.x]);
            }
            if (slice == first)
                await_previous_kernel();
#pragma unroll
            for (int d = 0; d < DEPTH; d++)
#pragma unroll
                for (int t = 0; t < TILES; t++) {
                    const uint2 upper = read_quad(2 * t, taps[d]), lower = read_quad(2 * t + 1, taps[d]);
#pragma unroll
                    for (int g = 0; g < GROUPS; g++) {
                        multiply_add(sums[t][g][0], upper, lower, filters[d][g].x, filters[d][g].y);
                        multiply_add(sums[t][g][1], upper, lower, filters[d][g].z, filters[d][g].w);
                    }
                }
            slice += DEPTH * SPLIT;
        } while (slice < a.slices);
    }

    /* Returns whether this warp now holds the whole sums. */
    __device__ bool join() {
        if constexpr (SPLIT > 1) {
            static_assert(TILES == 1 && GROUPS == 1);
            __shared__ float parts[CONV_WARPS][8][WARP];
#pragma unroll
            for (int i = 0; i < 8; i++)
                parts[threadIdx.y][i][threadIdx.x] = sums[0][0][i / 4][i % 4];
            __syncthreads();
            if (threadIdx.y % SPLIT)
                return false;
#pragma unroll
            for (int i = 8; i < 8 * SPLIT; i++)
                sums[0][0][i % 8 / 4][i % 4] += parts[threadIdx.y + i / 8][i % 8][threadIdx.x];
        }
        return true;
    }

    __device__ void store() const {
#pragma unroll
        for (int g = 0; g < GROUPS; g++) {
            const int channel = (first_group + g) * TILE_SIDE + quad * QUAD;
            const float4 bias = __ldg((const float4 *)(a.bias + channel));
#pragma unroll
            for (int row = 0; row < 2 * TILES; row++) {
                const int pixel = first_pixel + 8 * row, i = row % 2 * 2;
                if (pixel >= a.out.pixels() || channel >= a.out.step)
                    continue;
                const auto &s = sums[row / 2][g];
                pack<QUAD> values = {s[0][i] + bias.x, s[0][i + 1] + bias.y, s[1][i] + bias.z, s[1][i + 1] + bias.w};
                if (a.addend.data)
                    add_scaled(values, 1, a.addend.load<QUAD>(pixel, channel));
                a.out.store(pixel, channel, rectified_if(a.relu, values));
            }
        }
    }
};

template <typename Warp>
__global__ void __launch_bounds__(CONV_WARPS *WARP) convolve(const __grid_constant__ conv_arguments a) {
    Warp warp(a);
    warp.accumulate();
    if (warp.join())
        warp.store();
}

/* A step's weights in the kernel's order. Channels are padded to quads, in tensors too. */
class packed_convolution {
  public:
    packed_convolution(const nn_step &step, const float *weights)
        : transposed(step.node.op == NN_CONV_TRANSPOSE), relu(step.relu), stride(step.node.window.stride),
          groups(divide_up(step.node.shape.channels, TILE_SIDE)), quads(divide_up(step.in.channels, QUAD)),
          slices(divide_up(step.node.window.kernel * step.node.window.kernel * quads, QUAD)) {
        std::vector<float> padded_bias(groups * TILE_SIDE);
        std::copy_n(weights + step.bias, step.node.shape.channels, padded_bias.begin());
        bias = device_copy(padded_bias);
        taps = device_copy(taps_of(step));
        filters = device_copy(filters_of(step, weights + step.kernel));
    }

    void queue_on(cudaStream_t queue, tensor<half> in, tensor<half> out, tensor<half> addend) const {
        const conv_arguments a = {in,         out,    addend, taps.get(), (const uint4 *)filters.get(),
                                  bias.get(), slices, stride, relu};
        const int tiles = divide_up(out.pixels(), TILE_SIDE) * groups;
        if (transposed)
            run<conv_warp<1, 1, 1, 1, true>>(queue, a);
        else if (tiles <= FEW_TILES && slices > 10)
            run<conv_warp<1, 1, 8, 5>>(queue, a);
        else if (tiles <= 8 * FEW_TILES)
            run<conv_warp<1, 1, 2, 5>>(queue, a);
        else if (groups % 4 == 0)
            run<conv_warp<2, 4, 1, 1>>(queue, a);
        else if (groups % 3 == 0)
            run<conv_warp<2, 3, 1, 1>>(queue, a);
        else if (groups % 2 == 0)
            run<conv_warp<2, 2, 1, 2>>(queue, a);
        else
            run<conv_warp<2, 1, 1, 3>>(queue, a);
    }

  private:
    enum { FEW_TILES = 512 }; /* too few to fill a GPU, so that only the wait for memory counts */

    bool transposed, relu;
    int stride, groups, quads, slices;
    device_array<tap> taps;
    device_array<half> filters;
    device_array<float> bias;

    template <typename Warp> void run(cudaStream_t queue, const conv_arguments &a) const {
        launch(convolve<Warp>, dim3(divide_up(a.out.pixels(), Warp::PIXELS_PER_BLOCK), groups / Warp::GROUPS_PER_BLOCK),
               dim3(WARP, CONV_WARPS), queue, a);
    }

    std::vector<tap> taps_of(const nn_step &step) const {
        const nn_window w = step.node.window;
        std::vector<tap> table((slices + 1) * QUAD, {NOWHERE, NOWHERE, 0});
        for (int i = 0; i < w.kernel * w.kernel * quads; i++) {
            const int down = i / quads / w.kernel - w.pad, across = i / quads % w.kernel - w.pad,
                      channel = i % quads * QUAD;
            table[i] = transposed ? tap{(int16_t)-down, (int16_t)-across, channel}
                                  : tap{(int16_t)down, (int16_t)across,
                                        (down * step.in.width + across) * quads * QUAD + channel};
        }
        return table;
    }

    /* Thread 4n + q holds quad q of a slice for column n of two 8-column products. Columns 2q and 2q + 1 of both come
     * out in thread q, so those are the channels of quad q. */
    std::vector<half> filters_of(const nn_step &step, const float *kernel) const {
        const int channels = step.node.shape.channels, window = step.node.window.kernel * step.node.window.kernel;
        std::vector<half> packed((size_t)groups * (slices + 1) * WARP * 2 * QUAD, half(0.0f));
        for (int at = 0; at < window; at++)
            for (int in = 0; in < step.in.channels; in++)
                for (int out = 0; out < channels; out++) {
                    const int quad = at * quads + in / QUAD, column = out % TILE_SIDE / QUAD * 2 + out % 2;
                    const size_t slice = (size_t)(out / TILE_SIDE) * (slices + 1) + quad / QUAD;
                    const size_t thread = slice * WARP + column * QUAD + quad % QUAD;
                    packed[(thread * 2 + out % QUAD / 2) * QUAD + in % QUAD] = half(*kernel++);
                }
        return packed;
    }
};
