/* A tape, its loss and its optimiser behind the C interface of cuda/training.h. */
#include "cuda/train/map_loss.cuh"
#include "cuda/train/optimiser.cuh"
#include "cuda/training.h"

namespace {

/* What changes from step to step. It lies on the device, where a recording can read it. */
struct step_state {
    step_sizes sizes;
    uint32_t seed;
};

__global__ void set_state(step_state *state, step_state value) {
    *state = value;
}

} // namespace

struct gpu_learner {
    gpu_learner(const nn_graph &graph, const float *host_moments, gpu_learner_settings settings)
        : loss(nn_output_shape(&graph), settings.samples, settings.classes), weight_count(graph.weight_count),
          input_floats(settings.samples * nn_size(graph.nodes[0].shape)),
          output_floats(settings.samples * nn_size(nn_output_shape(&graph))),
          weights(device_copy(graph.weights, weight_count)), moments(device_copy(host_moments, 2 * weight_count)),
          tape(gpu_tape_new(graph, settings.samples, settings.exact, arrays())),
          optimiser(graph, settings.optimiser, settings.exact, arrays(), moments.get()) {
    }

    ~gpu_learner() {
        cudaStreamSynchronize(queue());
    }

    float *host_floats(size_t count) {
        return host_memory.emplace_back(pinned_new<float>(count)).get();
    }

    /* A batch comes in on its own stream while the step before it runs. */
    void queue_step(const gpu_step &step) {
        copy_later(arriving.get(), step.inputs, input_floats, uploads.get());
        copy_later(arriving.get() + input_floats, step.labels, loss.label_floats(), uploads.get());
        follow(uploads.get(), queue());
        copy_later(batch.get(), arriving.get(), batch_floats, queue());
        follow(queue(), uploads.get());
        set({step.sizes, step.seed});
        if (whole_step) {
            check(cudaGraphLaunch(whole_step.get(), queue()));
        } else { /* the libraries load their kernels on first use, which a recording may not do */
            run_whole_step();
            whole_step = record(queue(), [&] { run_whole_step(); });
        }
        copy_later(step.loss, loss.result(), 1, queue());
    }

    void wait() {
        check(cudaStreamSynchronize(queue()));
    }

    void forward(const float *inputs, uint32_t seed, float *host_outputs) {
        copy_later(batch.get(), inputs, input_floats, queue());
        set({latest.sizes, seed});
        tape->forward(batch.get(), outputs.get());
        copy_later(host_outputs, outputs.get(), output_floats, queue());
        wait();
    }

    void backward(const float *host_gradients, float *weight_gradients) {
        copy_later(output_gradients.get(), host_gradients, output_floats, queue());
        tape->backward(output_gradients.get());
        if (weight_gradients)
            copy_later(weight_gradients, gradients.get(), weight_count, queue());
        wait();
    }

    void update(step_sizes sizes) {
        set({sizes, latest.seed});
        optimiser.queue_step(queue(), &state->sizes);
    }

    void fetch(float *host_weights, float *host_moments) {
        wait();
        copy_now(host_weights, weights.get(), weight_count);
        copy_now(host_moments, moments.get(), 2 * weight_count);
    }

  private:
    gpu_map_loss loss;
    const size_t weight_count, input_floats, output_floats;
    const size_t batch_floats = input_floats + loss.label_floats(); /* a batch is its inputs, then its labels */
    const device_array<float> weights, moments, gradients = device_new<float>(weight_count);
    const device_array<float> arriving = device_new<float>(batch_floats), batch = device_new<float>(batch_floats);
    const device_array<float> outputs = device_new<float>(output_floats),
                              output_gradients = device_new<float>(output_floats);
    const device_array<step_state> state = device_new<step_state>(1);
    const std::unique_ptr<gpu_tape> tape;
    gpu_optimiser optimiser;
    const stream uploads = stream_new();
    recording whole_step;
    step_state latest = {};
    std::vector<pinned_array<float>> host_memory;

    cudaStream_t queue() const {
        return tape->queue();
    }

    learnt_arrays arrays() const {
        return {weights.get(), gradients.get(), &state->seed};
    }

    void set(step_state value) {
        set_state<<<1, 1, 0, queue()>>>(state.get(), latest = value);
    }

    void run_whole_step() {
        loss.clear(queue());
        tape->forward(batch.get(), outputs.get());
        loss.queue_on(queue(), outputs.get(), batch.get() + input_floats, output_gradients.get());
        tape->backward(output_gradients.get());
        optimiser.queue_step(queue(), &state->sizes);
    }
};

extern "C" __attribute__((visibility("default"))) const gpu_training_module limbus_module = {
    [] { return guarded(require_gpu); },
    [](const nn_graph *graph, const float *moments, gpu_learner_settings settings, gpu_learner **learner) {
        return guarded([&] { *learner = new gpu_learner(*graph, moments, settings); });
    },
    [](gpu_learner *l) { delete l; },
    [](gpu_learner *l, size_t count, float **floats) { return guarded([&] { *floats = l->host_floats(count); }); },
    [](gpu_learner *l, gpu_step step) { return guarded([&] { l->queue_step(step); }); },
    [](gpu_learner *l) { return guarded([&] { l->wait(); }); },
    [](gpu_learner *l, const float *inputs, uint32_t seed, float *outputs) {
        return guarded([&] { l->forward(inputs, seed, outputs); });
    },
    [](gpu_learner *l, const float *gradients, float *weight_gradients) {
        return guarded([&] { l->backward(gradients, weight_gradients); });
    },
    [](gpu_learner *l, step_sizes sizes) { return guarded([&] { l->update(sizes); }); },
    [](gpu_learner *l, float *weights, float *moments) { return guarded([&] { l->fetch(weights, moments); }); },
};
