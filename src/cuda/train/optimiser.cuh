/* Gradient steps on the GPU: the counterpart of lab/optimiser.h. */
#pragma once

#include <cublas_v2.h>

#include "cuda/train/tape.cuh"
#include "lab/update_rules.h"

class gpu_optimiser {
  public:
    /* `moments` is on the device. */
    gpu_optimiser(const nn_graph &graph, optimiser_kind kind, bool exact, learnt_arrays arrays, float *moments);
    /* `sizes` is on the device too, so that one recording serves every step. */
    void queue_step(cudaStream_t queue, const step_sizes *sizes);

    /* Muon's view of one kernel: fan_in rows of `channels`, in the corner of a matrix of its group's size. */
    struct kernel_matrix {
        size_t weights;
        int fan_in, channels;
        float gain;
    };

  private:
    /* Kernels that are orthogonalised in the same batched products. Rows and columns of zeros change nothing. */
    struct group {
        int rows, columns, count;
        device_array<kernel_matrix> kernels;
        device_array<float> x, next, gram, polynomial;
        stream queue = stream_new();
        owned<cublasHandle_t, cublasDestroy> blas;
        device_array<char> workspace;
    };

    const learnt_arrays arrays;
    float *const moments;
    const int weight_count;
    device_array<uint8_t> rules;
    std::vector<group> groups;

    void add_group(int columns, const std::vector<kernel_matrix> &kernels, bool exact);
    void orthogonalise(group &g, const step_sizes *sizes);
};
