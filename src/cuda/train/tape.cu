#include "cuda/train/tape.cuh"

#include <array>
#include <optional>

#include "cuda/train/batch_norm.cuh"
#include "cuda/train/convolution.cuh"
#include "cuda/train/gradients.cuh"
#include "cuda/train/tape_memory.cuh"

namespace {

template <typename T>
__global__ void weights_to_filters(const float *weights, const int *places, int count, T *filters) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    await_previous_kernel();
    if (i < count && places[i] >= 0)
        filters[places[i]] = (T)weights[i];
}

template <typename T>
__global__ void filters_to_weights(const T *filters, const int *places, int count, float *weights) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    await_previous_kernel();
    if (i < count && places[i] >= 0)
        weights[i] = (float)filters[places[i]];
}

template <typename T> class typed_tape final : public gpu_tape {
  public:
    typed_tape(const nn_graph &source, int samples, learnt_arrays shared)
        : graph(source), arrays(shared), nodes(source, samples), layout(source), convolutions(source.count),
          winners(source.count) {
        size_t workspace = 0;
        for (int i = 1; i < graph.count; i++) {
            const nn_node &node = graph.nodes[i];
            const tensor<T> in = nodes[node.input].values, out = nodes[i].values;
            if (nn_has_kernel(&node)) {
                const bool plain = node.op == NN_CONV;
                convolutions[i].emplace(main, plain ? in : out, plain ? out : in, node.window);
                workspace = std::max(workspace, convolutions[i]->workspace_bytes);
            } else if (node.op == NN_MAX_POOL) {
                winners[i] = device_new<uint16_t>(out.elements());
            }
        }
        main.reserve(workspace);
        for (cudnn_lane &side : sides)
            side.reserve(workspace);
    }

    cudaStream_t queue() const override {
        return main.queue.get();
    }

    void forward(const float *inputs, float *outputs) override {
        clear_later(arrays.gradients, graph.weight_count, queue());
        clear_later(moments.get(), graph.weight_count, queue());
        launch(weights_to_filters<T>, weight_blocks(), SWEEP_THREADS, queue(), arrays.weights, places.get(),
               graph.weight_count, filters.get());
        copy_tensor(queue(), dense(inputs, 0), nodes[0].values);
        for (int i = 1; i < graph.count; i++)
            forward_node(i);
        copy_tensor(queue(), nodes[graph.count - 1].values, dense(outputs, graph.count - 1));
    }

    void backward(const float *output_gradients) override {
        begun.assign(graph.count, false);
        for (int i = 0; i < graph.count; i++)
            if (nodes[i].hosts)
                clear_later(nodes[i].gradient.data, nodes[i].gradient.elements(), queue());
        copy_tensor(queue(), dense(output_gradients, graph.count - 1), nodes[graph.count - 1].gradient);
        for (const cudnn_lane &side : sides) /* a recording must fork every stream that it joins */
            follow(queue(), side.queue.get());
        for (int i = graph.count - 1; i > 0; i--)
            backward_node(i);
        for (const cudnn_lane &side : sides)
            follow(side.queue.get(), queue());
        launch(filters_to_weights<T>, weight_blocks(), SWEEP_THREADS, queue(), filter_gradients.get(), places.get(),
               graph.weight_count, arrays.gradients);
    }

  private:
    const nn_graph &graph;
    const learnt_arrays arrays;
    tape_tensors<T> nodes;
    const filter_layout layout;
    const device_array<int> places = device_copy(layout.places);
    const device_array<T> filters = device_new<T>(layout.size), filter_gradients = device_new<T>(layout.size);
    const device_array<float> moments = device_new<float>(graph.weight_count);
    std::vector<std::optional<convolution<T>>> convolutions;
    std::vector<device_array<uint16_t>> winners;
    cudnn_lane main;
    std::array<cudnn_lane, 3> sides; /* nothing in a pass waits for a weight gradient, so those run beside it */
    int next_side = 0;
    std::vector<bool> begun; /* whether this pass has written a node's gradient yet */

    int weight_blocks() const {
        return (int)graph.weight_count / SWEEP_THREADS + 1;
    }

    tensor<float> dense(const float *data, int node) {
        const nn_shape shape = graph.nodes[node].shape;
        return tensor_over(const_cast<float *>(data), nodes[node].values.samples, shape, shape.channels);
    }

    static size_t bias_of(const nn_node &node) {
        return node.weights + node.weight_count - node.shape.channels;
    }

    batch_norm<T> norm_of(int i, bool adding) {
        const nn_node &node = graph.nodes[i];
        return {nodes[node.input].values,
                nodes[i].values,
                nodes[node.input].gradient,
                nodes[i].gradient,
                arrays.weights + node.weights,
                arrays.gradients + node.weights,
                moments.get() + node.weights,
                node.epsilon,
                nodes[i].rectified,
                adding};
    }

    void convolve(int i, bool narrowing, const T *in, T *out, bool adding) {
        const auto direction = narrowing ? &convolution<T>::narrow_from : &convolution<T>::wide_from;
        (*convolutions[i].*direction)(main, in, filters.get() + layout.starts[i], out, adding);
    }

    void forward_node(int i) {
        const nn_node &node = graph.nodes[i];
        const tensor<T> in = nodes[node.input].values, out = nodes[i].values;
        const tensor<T> other = node.other == NN_NONE ? tensor<T>{} : nodes[node.other].values;
        switch (node.op) {
        case NN_CONV:
        case NN_CONV_TRANSPOSE:
            convolve(i, node.op == NN_CONV, in.data, out.data, false);
            if (node.window.bias)
                blend<T, T>{.in = out, .out = out, .shift = arrays.weights + bias_of(node)}.queue_on(queue());
            return;
        case NN_BATCH_NORM:
            return batch_norm_forward(queue(), norm_of(i, false));
        case NN_RELU:
            if (!nodes[node.input].rectified)
                blend<T, T>{.in = in, .out = out, .relu = true}.queue_on(queue());
            return;
        case NN_ADD:
            return blend<T, T>{.in = in, .out = out, .addend = other}.queue_on(queue());
        case NN_UPSAMPLE:
            return upsample<T>{in, out}.queue_on(queue());
        case NN_PIXEL_SHUFFLE:
            return pixel_shuffle<T>{in, out}.queue_on(queue());
        case NN_MAX_POOL:
        case NN_AVERAGE_POOL:
            return pool<T>{in, out, node.window, node.op == NN_AVERAGE_POOL, winners[i].get()}.queue_on(queue());
        case NN_CONCAT:
            if (in.data != out.data)
                copy_tensor(queue(), in, out.slice(0, in.channels));
            return copy_tensor(queue(), other, out.slice(in.channels, other.channels));
        case NN_DROPOUT:
            return sweep_back(queue(), dropout<T>{{in, out, false}, node.rate, i, arrays.seed});
        case NN_INPUT:
            return;
        }
    }

    /* The first gradient to reach a node overwrites; the rest add. */
    flow<T> flow_to(int node, tensor<T> from) {
        const bool adding = begun[node] || nodes[node].summed;
        begun[node] = true;
        return {from, nodes[node].gradient, adding};
    }

    void pass_on(flow<T> f) {
        if (f.from.data != f.to.data)
            copy_tensor(queue(), f.from, f.to, f.adding);
    }

    void convolution_backward(int i, flow<T> f) {
        const nn_node &node = graph.nodes[i];
        const bool plain = node.op == NN_CONV;
        const T *in = nodes[node.input].values.data;
        const cudnn_lane &side = sides[next_side++ % sides.size()];
        follow(queue(), side.queue.get());
        convolutions[i]->filters_from(side, plain ? in : f.from.data, plain ? f.from.data : in,
                                      filter_gradients.get() + layout.starts[i]);
        if (node.window.bias)
            sweep(side.queue.get(), bias_gradient<T>{f.from, arrays.gradients + bias_of(node)}, ADDING_UP, f.from);
        if (node.input > 0)
            convolve(i, !plain, f.from.data, f.to.data, f.adding);
    }

    void backward_node(int i) {
        const nn_node &node = graph.nodes[i];
        const tensor<T> gradient = nodes[i].gradient;
        flow<T> f = flow_to(node.input, gradient);
        switch (node.op) {
        case NN_CONV:
        case NN_CONV_TRANSPOSE:
            return convolution_backward(i, f);
        case NN_BATCH_NORM:
            return batch_norm_backward(queue(), norm_of(i, f.adding));
        case NN_RELU:
            if (!nodes[node.input].rectified)
                sweep_back(queue(), relu_gradient<T>{f, nodes[i].values});
            return;
        case NN_ADD:
            pass_on(f);
            return pass_on(flow_to(node.other, gradient));
        case NN_UPSAMPLE:
            return sweep_back(queue(), upsample_gradient<T>{f});
        case NN_PIXEL_SHUFFLE:
            return pixel_shuffle<T>{f.to, f.from, true, f.adding}.queue_on(queue());
        case NN_MAX_POOL:
        case NN_AVERAGE_POOL:
            return sweep_back(queue(), pool_gradient<T>{f, node.window, winners[i].get()});
        case NN_CONCAT:
            f.from = gradient.slice(0, f.to.channels);
            pass_on(f);
            return pass_on(flow_to(node.other, gradient.slice(f.to.channels, gradient.channels - f.to.channels)));
        case NN_DROPOUT:
            return sweep_back(queue(), dropout<T>{f, node.rate, i, arrays.seed});
        case NN_INPUT:
            return;
        }
    }
};

} // namespace

std::unique_ptr<gpu_tape> gpu_tape_new(const nn_graph &graph, int samples, bool exact, learnt_arrays arrays) {
    if (exact)
        return std::make_unique<typed_tape<float>>(graph, samples, arrays);
    return std::make_unique<typed_tape<__nv_bfloat16>>(graph, samples, arrays);
}
