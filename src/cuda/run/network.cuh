/* A fused graph on the GPU, in half precision. */
#pragma once

#include "cuda/tensor.cuh"
#include "nn/fuse.h"

class packed_convolution;

/* The weights. Read-only, and shared by any number of runs. */
class network {
  public:
    network(const nn_fused &fused, nn_shape input);
    ~network();

    /* What one sample's tensors take. */
    size_t sample_bytes() const;
    nn_shape output_shape() const {
        return shapes.back();
    }

  private:
    friend class network_run;
    std::vector<nn_step> steps;
    std::vector<nn_shape> shapes; /* of each graph node; empty if no step writes it */
    device_array<float> weights;
    std::vector<std::unique_ptr<packed_convolution>> convolutions; /* for each step that is one */
};

/* The tensors for up to `capacity` samples. */
class network_run {
  public:
    network_run(const network &net, int capacity);

    tensor<half> input(int samples) const {
        return tensor_of(0, samples);
    }
    tensor<half> output(int samples) const {
        return tensor_of((int)memory.size() - 1, samples);
    }
    void queue_on(cudaStream_t queue, int samples) const;

  private:
    const network &net;
    std::vector<device_array<half>> memory;

    tensor<half> tensor_of(int node, int samples) const;
};
