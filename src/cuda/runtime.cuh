/* The CUDA runtime with owners and exceptions. An exception stops at the module's edge, in `guarded`. */
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/device.h"

inline void check(cudaError_t status) {
    if (status != cudaSuccess)
        throw std::runtime_error(std::string("CUDA: ") + cudaGetErrorString(status));
}

template <typename Work> gpu_error guarded(Work work) noexcept {
    static thread_local char message[400];
    try {
        work();
        return nullptr;
    } catch (const std::exception &failure) {
        snprintf(message, sizeof message, "%s", failure.what());
        return message;
    }
}

inline void require_gpu() {
    int count = 0;
    const cudaError_t status = cudaGetDeviceCount(&count);
    if (status != cudaSuccess)
        throw std::runtime_error(std::string("no GPU found: ") + cudaGetErrorString(status));
}

template <auto release> struct releaser {
    template <typename T> void operator()(T *held) const {
        release(held);
    }
};

/* Owns a library's handle, which is a pointer. */
template <typename Handle, auto release>
using owned = std::unique_ptr<std::remove_pointer_t<Handle>, releaser<release>>;

template <typename T> using device_array = owned<T *, cudaFree>;
/* Host memory that the GPU can copy in the background, and that kernels can read and write. */
template <typename T> using pinned_array = owned<T *, cudaFreeHost>;
using stream = owned<cudaStream_t, cudaStreamDestroy>;
using event = owned<cudaEvent_t, cudaEventDestroy>;
using recording = owned<cudaGraphExec_t, cudaGraphExecDestroy>;

/* Waits for the copy. Either side may be the host or the device. */
template <typename T> void copy_now(T *to, const T *from, size_t count) {
    check(cudaMemcpyAsync(to, from, count * sizeof(T), cudaMemcpyDefault, cudaStreamPerThread));
    check(cudaStreamSynchronize(cudaStreamPerThread));
}

template <typename T> void copy_later(T *to, const T *from, size_t count, cudaStream_t queue) {
    check(cudaMemcpyAsync(to, from, count * sizeof(T), cudaMemcpyDefault, queue));
}

template <typename T> void clear_later(T *array, size_t count, cudaStream_t queue) {
    check(cudaMemsetAsync(array, 0, count * sizeof(T), queue));
}

/* Zeroed. */
template <typename T> device_array<T> device_new(size_t count) {
    T *array = nullptr;
    check(cudaMalloc(&array, std::max<size_t>(count, 1) * sizeof(T)));
    device_array<T> result(array);
    clear_later(array, count, cudaStreamPerThread);
    check(cudaStreamSynchronize(cudaStreamPerThread));
    return result;
}

template <typename T> device_array<T> device_copy(const T *values, size_t count) {
    device_array<T> array = device_new<T>(count);
    copy_now(array.get(), values, count);
    return array;
}

template <typename T> device_array<T> device_copy(const std::vector<T> &values) {
    return device_copy(values.data(), values.size());
}

template <typename T> pinned_array<T> pinned_new(size_t count) {
    T *array = nullptr;
    check(cudaMallocHost(&array, count * sizeof(T)));
    return pinned_array<T>(array);
}

inline stream stream_new() {
    cudaStream_t queue = nullptr;
    check(cudaStreamCreateWithFlags(&queue, cudaStreamNonBlocking));
    return stream(queue);
}

inline event event_new() {
    cudaEvent_t mark = nullptr;
    check(cudaEventCreateWithFlags(&mark, cudaEventDisableTiming));
    return event(mark);
}

/* What is queued on `follower` from now on runs after all that is on `leader` so far. */
inline void follow(cudaStream_t leader, cudaStream_t follower) {
    const event mark = event_new();
    check(cudaEventRecord(mark.get(), leader));
    check(cudaStreamWaitEvent(follower, mark.get()));
}

/* All that `work` queues, as a CUDA graph: replaying it costs one launch. */
template <typename Work> recording record(cudaStream_t queue, Work work) {
    check(cudaStreamBeginCapture(queue, cudaStreamCaptureModeRelaxed));
    const gpu_error failure = guarded(work);
    cudaGraph_t graph = nullptr;
    const cudaError_t status = cudaStreamEndCapture(queue, &graph);
    const owned<cudaGraph_t, cudaGraphDestroy> held(graph);
    if (failure)
        throw std::runtime_error(failure);
    check(status);
    cudaGraphExec_t ready = nullptr;
    check(cudaGraphInstantiateWithFlags(&ready, graph, 0));
    return recording(ready);
}

__host__ __device__ constexpr int divide_up(int count, int size) {
    return (count + size - 1) / size;
}

__host__ __device__ constexpr int round_up(int count, int size) {
    return divide_up(count, size) * size;
}

/* A kernel may start while the one before it in its stream is finishing, which hides most of a launch's latency. It
 * calls this before it touches anything that another kernel writes or reads. */
__device__ inline void await_previous_kernel() {
#if __CUDA_ARCH__ >= 900
    cudaGridDependencySynchronize();
    cudaTriggerProgrammaticLaunchCompletion();
#endif
}

inline bool kernels_can_overlap() {
    static const bool can = [] {
        int major = 0;
        check(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0));
        return major >= 9;
    }();
    return can;
}

/* For kernels that call await_previous_kernel. */
template <typename... Parameters, typename... Arguments>
void launch(void (*kernel)(Parameters...), dim3 grid, dim3 block, cudaStream_t queue, Arguments... arguments) {
    cudaLaunchAttribute overlap = {};
    overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    overlap.val.programmaticStreamSerializationAllowed = 1;
    const cudaLaunchConfig_t config = {grid, block, 0, queue, &overlap, kernels_can_overlap() ? 1u : 0u};
    check(cudaLaunchKernelEx(&config, kernel, arguments...));
}
