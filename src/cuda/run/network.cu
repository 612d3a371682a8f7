#include "cuda/run/network.cuh"

#include "cuda/layers.cuh"
#include "cuda/run/convolution.cuh"

static size_t padded_size(nn_shape shape) {
    return (size_t)shape.height * shape.width * round_up(shape.channels, QUAD);
}

network::network(const nn_fused &fused, nn_shape input)
    : steps(fused.steps, fused.steps + fused.count), shapes(1, input),
      weights(device_copy(fused.weights, fused.weight_count)) {
    for (const nn_step &step : steps) {
        shapes.resize(std::max<size_t>(shapes.size(), step.output + 1));
        shapes[step.output] = step.node.shape;
        convolutions.push_back(nn_has_kernel(&step.node) ? std::make_unique<packed_convolution>(step, fused.weights)
                                                         : nullptr);
    }
}

network::~network() = default;

size_t network::sample_bytes() const {
    size_t total = 0;
    for (const nn_shape &shape : shapes)
        total += padded_size(shape) * sizeof(half);
    return total;
}

network_run::network_run(const network &shared, int capacity) : net(shared) {
    for (const nn_shape &shape : net.shapes)
        memory.push_back(shape.channels ? device_new<half>(capacity * padded_size(shape)) : nullptr);
}

tensor<half> network_run::tensor_of(int node, int samples) const {
    if (node == NN_NONE)
        return {};
    return tensor_over(memory[node].get(), samples, net.shapes[node], round_up(net.shapes[node].channels, QUAD));
}

void network_run::queue_on(cudaStream_t queue, int samples) const {
    using halves = blend<half, half>;
    for (size_t i = 0; i < net.steps.size(); i++) {
        const nn_step &step = net.steps[i];
        const tensor<half> in = tensor_of(step.node.input, samples), other = tensor_of(step.node.other, samples);
        const tensor<half> out = tensor_of(step.output, samples);
        switch (step.node.op) {
        case NN_CONV:
        case NN_CONV_TRANSPOSE:
            net.convolutions[i]->queue_on(queue, in, out, other);
            continue;
        case NN_BATCH_NORM:
            halves{in, out, false, step.relu, {}, net.weights.get() + step.kernel, net.weights.get() + step.bias}
                .queue_on(queue);
            continue;
        case NN_UPSAMPLE:
            upsample<half>{in, out, other, step.relu}.queue_on(queue);
            continue;
        case NN_INPUT:
        case NN_RELU:
        case NN_ADD:
        case NN_DROPOUT:
            halves{in, out, false, step.relu || step.node.op == NN_RELU, other}.queue_on(queue);
            continue;
        case NN_PIXEL_SHUFFLE:
            pixel_shuffle<half>{in, out}.queue_on(queue);
            break;
        case NN_MAX_POOL:
        case NN_AVERAGE_POOL:
            pool<half>{in, out, step.node.window, step.node.op == NN_AVERAGE_POOL}.queue_on(queue);
            break;
        case NN_CONCAT:
            copy_tensor(queue, in, out.slice(0, in.channels));
            copy_tensor(queue, other, out.slice(in.channels, other.channels));
            break;
        }
        if (step.relu)
            halves{out, out, false, true}.queue_on(queue);
    }
}
