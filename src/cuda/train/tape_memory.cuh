/* Where a tape's tensors and filters lie. */
#pragma once

#include "cuda/tensor.cuh"

/* cuDNN's fast kernels want channels in eights. The channels added are zero in every tensor and filter, and stay so. */
inline int padded_channels(const nn_node &node) {
    return round_up(node.shape.channels, WIDEST_PACK);
}

template <typename T> struct tape_node {
    tensor<T> values = {}, gradient = {};
    bool rectified = false; /* a batch norm that does the ReLU after it, in the same tensor */
    bool nested = false; /* a concatenation that lies at the start of the next, so that a dense block copies little */
    bool summed = false; /* its gradient's memory is shared with such a one: cleared first, and only added to */
    bool hosts = false;  /* it owns that memory */
};

template <typename T> class tape_tensors {
  public:
    tape_tensors(const nn_graph &graph, int samples) : nodes(graph.count) {
        std::vector<bool> convolved(graph.count);
        for (int i = 1; i < graph.count; i++) {
            const nn_node &node = graph.nodes[i], &input = graph.nodes[node.input];
            convolved[node.input] = convolved[node.input] || nn_has_kernel(&node);
            nodes[node.input].rectified = node.op == NN_RELU && input.op == NN_BATCH_NORM && input.consumers == 1;
        }
        for (int i = graph.count - 1; i >= 0; i--) { /* so that a node can place its inputs */
            const nn_node &node = graph.nodes[i];
            tape_node<T> &own = nodes[i];
            for (tensor<T> *t : {&own.values, &own.gradient})
                if (!t->data) {
                    *t = tensor_over<T>(nullptr, samples, node.shape, padded_channels(node));
                    t->data = memory.emplace_back(device_new<T>(t->elements())).get();
                }
            if (i > 0)
                place_inputs(graph, node, own, convolved[node.input]);
        }
    }

    tape_node<T> &operator[](int node) {
        return nodes[node];
    }

  private:
    std::vector<tape_node<T>> nodes;
    std::vector<device_array<T>> memory;

    void place_inputs(const nn_graph &graph, const nn_node &node, tape_node<T> &own, bool convolved) {
        tape_node<T> &input = nodes[node.input];
        const nn_node &before = graph.nodes[node.input];
        if (input.rectified) {
            input.values = own.values;
            input.gradient = own.gradient;
        } else if (node.op == NN_CONCAT && before.op == NN_CONCAT && !convolved && !input.nested &&
                   node.other != node.input) {
            input.values = own.values.slice(0, before.shape.channels);
            input.gradient = own.gradient.slice(0, before.shape.channels);
            own.hosts = !own.nested;
            input.nested = input.summed = own.summed = true;
        } else if (node.op == NN_ADD) {
            for (const int term : {node.input, node.other})
                if (graph.nodes[term].consumers == 1 && graph.nodes[term].op != NN_CONCAT)
                    nodes[term].gradient = own.gradient;
        }
    }
};

/* Maps the graph's kernels onto cuDNN's filters. */
struct filter_layout {
    std::vector<int> places; /* of each weight among the filters; -1 if it is in no kernel */
    std::vector<int> starts; /* of each node's */
    int size = 0;

    explicit filter_layout(const nn_graph &graph) : places(graph.weight_count, -1), starts(graph.count) {
        for (int i = 1; i < graph.count; i++) {
            const nn_node &node = graph.nodes[i], &input = graph.nodes[node.input];
            if (!nn_has_kernel(&node))
                continue;
            const int taps = node.window.kernel * node.window.kernel;
            const int padded_in = padded_channels(input), padded_out = padded_channels(node);
            int *place = &places[node.weights];
            for (int tap = 0; tap < taps; tap++)
                for (int in = 0; in < input.shape.channels; in++)
                    for (int out = 0; out < node.shape.channels; out++)
                        *place++ = size + (node.op == NN_CONV ? (out * taps + tap) * padded_in + in
                                                              : (in * taps + tap) * padded_out + out);
            starts[i] = size;
            size += round_up(taps * padded_in * padded_out, 128);
        }
    }
};
