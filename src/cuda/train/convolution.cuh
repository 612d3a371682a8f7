/* A convolution and its two gradients, by cuDNN. Tensors are dense, with their padding channels counted in. */
#pragma once

#include <cudnn.h>

#include "cuda/tensor.cuh"

inline void check(cudnnStatus_t status) {
    if (status != CUDNN_STATUS_SUCCESS)
        throw std::runtime_error(std::string("cuDNN: ") + cudnnGetErrorString(status));
}

template <typename Held, typename Handle> Held created(cudnnStatus_t (*create)(Handle *)) {
    Handle handle = nullptr;
    check(create(&handle));
    return Held(handle);
}

/* A stream, with what cuDNN needs to work on it. */
struct cudnn_lane {
    stream queue = stream_new();
    owned<cudnnHandle_t, cudnnDestroy> handle = created<decltype(handle)>(cudnnCreate);
    device_array<char> workspace;
    size_t workspace_bytes = 0;

    cudnn_lane() {
        check(cudnnSetStream(handle.get(), queue.get()));
    }
    void reserve(size_t bytes) {
        workspace = device_new<char>(bytes);
        workspace_bytes = bytes;
    }
};

/* It goes from the `wide` tensor to the `narrow` one, with filters [narrow channel][row][column][wide channel].
 * A transposed convolution is the same one, run the other way. */
template <typename T> class convolution {
  public:
    size_t workspace_bytes = 0;

    convolution(const cudnn_lane &lane, tensor<T> wide_shape, tensor<T> narrow_shape, nn_window window) {
        constexpr bool exact = std::is_same_v<T, float>;
        constexpr cudnnDataType_t type = exact ? CUDNN_DATA_FLOAT : CUDNN_DATA_BFLOAT16;
        for (const auto &[descriptor, t] : {std::pair{wide.get(), wide_shape}, std::pair{narrow.get(), narrow_shape}})
            check(
                cudnnSetTensor4dDescriptor(descriptor, CUDNN_TENSOR_NHWC, type, t.samples, t.step, t.height, t.width));
        check(cudnnSetFilter4dDescriptor(filter.get(), type, CUDNN_TENSOR_NHWC, narrow_shape.step, wide_shape.step,
                                         window.kernel, window.kernel));
        check(cudnnSetConvolution2dDescriptor(method.get(), window.pad, window.pad, window.stride, window.stride, 1, 1,
                                              CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT));
        check(cudnnSetConvolutionMathType(method.get(), exact ? CUDNN_FMA_MATH : CUDNN_TENSOR_OP_MATH));
        const cudnnHandle_t h = lane.handle.get();
        to_narrow = choose(cudnnGetConvolutionForwardAlgorithm_v7, h, wide.get(), filter.get(), narrow.get());
        to_wide = choose(cudnnGetConvolutionBackwardDataAlgorithm_v7, h, filter.get(), narrow.get(), wide.get());
        to_filter = choose(cudnnGetConvolutionBackwardFilterAlgorithm_v7, h, wide.get(), narrow.get(), filter.get());
    }

    void narrow_from(const cudnn_lane &lane, const T *in, const T *filters, T *out, bool adding) const {
        check(cudnnConvolutionForward(lane.handle.get(), &ONE, wide.get(), in, filter.get(), filters, method.get(),
                                      to_narrow, lane.workspace.get(), lane.workspace_bytes, adding ? &ONE : &ZERO,
                                      narrow.get(), out));
    }

    void wide_from(const cudnn_lane &lane, const T *in, const T *filters, T *out, bool adding) const {
        check(cudnnConvolutionBackwardData(lane.handle.get(), &ONE, filter.get(), filters, narrow.get(), in,
                                           method.get(), to_wide, lane.workspace.get(), lane.workspace_bytes,
                                           adding ? &ONE : &ZERO, wide.get(), out));
    }

    void filters_from(const cudnn_lane &lane, const T *wide_values, const T *narrow_values, T *filters) const {
        check(cudnnConvolutionBackwardFilter(lane.handle.get(), &ONE, wide.get(), wide_values, narrow.get(),
                                             narrow_values, method.get(), to_filter, lane.workspace.get(),
                                             lane.workspace_bytes, &ZERO, filter.get(), filters));
    }

  private:
    static constexpr float ONE = 1, ZERO = 0;
    static constexpr size_t MOST_WORKSPACE = 1 << 30;

    using tensor_descriptor = owned<cudnnTensorDescriptor_t, cudnnDestroyTensorDescriptor>;
    tensor_descriptor wide = created<tensor_descriptor>(cudnnCreateTensorDescriptor);
    tensor_descriptor narrow = created<tensor_descriptor>(cudnnCreateTensorDescriptor);
    owned<cudnnFilterDescriptor_t, cudnnDestroyFilterDescriptor> filter =
        created<decltype(filter)>(cudnnCreateFilterDescriptor);
    owned<cudnnConvolutionDescriptor_t, cudnnDestroyConvolutionDescriptor> method =
        created<decltype(method)>(cudnnCreateConvolutionDescriptor);
    cudnnConvolutionFwdAlgo_t to_narrow;
    cudnnConvolutionBwdDataAlgo_t to_wide;
    cudnnConvolutionBwdFilterAlgo_t to_filter;

    /* The algorithm that cuDNN expects to be fastest, of those that work. */
    template <typename A, typename B, typename C, typename Option>
    auto choose(cudnnStatus_t (*rank)(cudnnHandle_t, A, B, cudnnConvolutionDescriptor_t, C, int, int *, Option *),
                cudnnHandle_t handle, A a, B b, C c) -> decltype(Option::algo) {
        Option options[8];
        int count = 0;
        check(rank(handle, a, b, method.get(), c, std::size(options), &count, options));
        for (int i = 0; i < count; i++)
            if (options[i].status == CUDNN_STATUS_SUCCESS && options[i].memory <= MOST_WORKSPACE) {
                workspace_bytes = std::max(workspace_bytes, options[i].memory);
                return options[i].algo;
            }
        throw std::runtime_error("cuDNN has no algorithm for one of the network's convolutions");
    }
};
