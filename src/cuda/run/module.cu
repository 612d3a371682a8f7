/* Gathers the calls of many threads into batches, behind the C interface of cuda/running.h. */
#include <semaphore.h>

#include <chrono>
#include <deque>
#include <map>
#include <mutex>
#include <utility>

#include "cuda/layers.cuh"
#include "cuda/run/network.cuh"
#include "cuda/run/sheet.cuh"

namespace {

enum { MOST_LANES = 3, MOST_JOBS = 64, LANE_BYTES = 256 << 20, FETCHING_THREADS = 4096 };

int power_of_two_up_to(int count) {
    return 1 << (31 - __builtin_clz(count));
}

/* All that one batch in flight needs. With several, one's copies pass another's arithmetic. */
class lane {
  public:
    lane(const network &net, int capacity, bool for_sheets)
        : run(net, capacity), sheets(for_sheets), host_jobs(pinned_new<job>(capacity)), jobs(device_new<job>(capacity)),
          room(sheets ? CROP_SIDE * CROP_SIDE : run.input(1).pixels()),
          grey(device_new<float>((size_t)capacity * room)),
          unwrapped(device_new<sheet_pixel>(sheets ? capacity * SHEET_SIZE : 0)) {
        cudaEvent_t mark = nullptr;
        check(cudaEventCreateWithFlags(&mark, cudaEventDisableTiming | cudaEventBlockingSync)); /* frees the core */
        done.reset(mark);
    }

    job *places() {
        return host_jobs.get();
    }

    /* Batches are rounded up to a power of two, so that a few recordings serve them all. */
    void run_jobs(int count) {
        const int size = power_of_two_up_to(2 * count - 1);
        std::fill(places() + count, places() + size, job{});
        recording &batch = recordings[size];
        if (!batch)
            batch = record(queue.get(), [&] { queue_jobs(size); });
        check(cudaGraphLaunch(batch.get(), queue.get()));
        check(cudaEventRecord(done.get(), queue.get()));
        check(cudaEventSynchronize(done.get()));
    }

  private:
    const network_run run;
    const bool sheets;
    const pinned_array<job> host_jobs;
    const device_array<job> jobs;
    const int room;
    const device_array<float> grey;
    const device_array<sheet_pixel> unwrapped;
    const stream queue = stream_new();
    event done;
    std::map<int, recording> recordings;

    void queue_jobs(int count) {
        const cudaStream_t q = queue.get();
        const tensor<half> input = run.input(count), output = run.output(count);
        copy_later(jobs.get(), places(), count, q);
        launch_for_jobs(fetch_parcels, count, FETCHING_THREADS, q, jobs.get());
        launch_for_jobs(resample_windows, count, room, q, jobs.get(), room, grey.get());
        if (sheets) {
            launch_for_jobs(unwrap_sheets, count, SHEET_SIZE, q, jobs.get(), grey.get(), unwrapped.get());
            launch(normalise_sheets, dim3(SHEET_ROWS, count), SHEET_COLUMNS, q, unwrapped.get(), input);
            run.queue_on(q, count);
            launch(deliver_codes, dim3(1, count), dim3(CODE_COLUMNS, output.channels), q, jobs.get(), unwrapped.get(),
                   output);
        } else {
            launch_for_jobs(standardise_windows, count, room, q, jobs.get(), grey.get(), input);
            run.queue_on(q, count);
            launch_for_jobs(deliver_maps, count, divide_up(output.height * output.width * output.channels, 4), q,
                            jobs.get(), output);
        }
    }
};

} // namespace

struct gpu_desk {
    job work = {};
    lane *leads = nullptr; /* if set, this thread runs the next batch there */
    std::string failure;
    sem_t wake;

    gpu_desk() {
        sem_init(&wake, 0, 0);
    }
    ~gpu_desk() {
        sem_destroy(&wake);
    }

    void lay_out(const gpu_window &input, const gpu_sheet *sheet, size_t result_bytes) {
        const limbus_image &part = input.part;
        const size_t start = sheet ? sizeof *sheet : 0,
                     words = (start + (size_t)part.width * part.height) / sizeof(uint4) + 1;
        if (words > parcel_words) {
            const size_t larger = std::max<size_t>(words + words / 2, LEAST_BYTES / sizeof(uint4));
            host_parcel = pinned_new<uint4>(larger);
            parcel = device_new<uint4>(larger);
            parcel_words = larger;
        }
        if (result_bytes > result_room) {
            const size_t larger = std::max<size_t>(result_bytes, LEAST_BYTES);
            result = pinned_new<uint4>(larger / sizeof(uint4) + 1);
            result_room = larger;
        }
        uint8_t *bytes = (uint8_t *)host_parcel.get();
        std::copy_n((const uint8_t *)sheet, start, bytes);
        for (int y = 0; y < part.height; y++)
            memcpy(bytes + start + (size_t)y * part.width, part.pixels + y * part.stride, part.width);
        work = {host_parcel.get(), parcel.get(), (int)words, (const uint8_t *)parcel.get() + start,
                part.width,        part.height,  input.view, input.box,
                result.get()};
    }

  private:
    enum { LEAST_BYTES = 512 << 10 }; /* growing stalls the whole GPU, so start with what usual images need */
    pinned_array<uint4> host_parcel, result;
    device_array<uint4> parcel;
    size_t parcel_words = 0, result_room = 0;
};

/* A thread that finds a lane idle runs its own job there, with all that wait. It then hands the lane to the next. */
struct gpu_network {
    const network net;

    gpu_network(const nn_fused &fused, nn_shape input) : net(fused, input) {
    }

    void run(gpu_desk &desk, bool sheets) {
        desk.failure.clear();
        if (!claim_lane(desk, sheets))
            while (sem_wait(&desk.wake))
                continue;
        if (desk.leads)
            lead(desk);
        if (!desk.failure.empty())
            throw std::runtime_error(desk.failure);
    }

  private:
    const int capacity = power_of_two_up_to((int)std::clamp<size_t>(LANE_BYTES / net.sample_bytes(), 1, MOST_JOBS));
    std::mutex mutex;
    std::deque<lane> lanes;
    std::vector<lane *> idle;
    std::deque<gpu_desk *> waiting;

    /* Failing that, the desk joins the queue. */
    bool claim_lane(gpu_desk &desk, bool sheets) {
        const std::lock_guard lock(mutex);
        if (idle.empty() && lanes.size() < MOST_LANES)
            idle.push_back(&lanes.emplace_back(net, capacity, sheets));
        if (idle.empty()) {
            waiting.push_back(&desk);
            return false;
        }
        desk.leads = idle.back();
        idle.pop_back();
        return true;
    }

    void lead(gpu_desk &leader) {
        lane *own = std::exchange(leader.leads, nullptr);
        gpu_desk *batch[MOST_JOBS] = {&leader};
        int count = 1;
        for (const std::lock_guard lock(mutex); count < capacity && !waiting.empty(); waiting.pop_front())
            batch[count++] = waiting.front();
        for (int i = 0; i < count; i++)
            own->places()[i] = batch[i]->work;
        const gpu_error failure = guarded([&] { own->run_jobs(count); });
        hand_over(own);
        for (int i = 0; i < count; i++) {
            if (failure)
                batch[i]->failure = failure;
            if (i > 0)
                sem_post(&batch[i]->wake);
        }
    }

    void hand_over(lane *own) {
        std::unique_lock lock(mutex);
        if (waiting.empty())
            return idle.push_back(own);
        gpu_desk *next = waiting.front();
        waiting.pop_front();
        lock.unlock();
        next->leads = own;
        sem_post(&next->wake);
    }
};

static double time_network(const network &net, int samples, int repeats, const float *inputs, float *outputs) {
    const network_run run(net, samples);
    const stream queue = stream_new();
    const auto dense = [](tensor<half> t, float *data) {
        return tensor<float>{data, t.samples, t.height, t.width, t.channels, t.channels};
    };
    const tensor<half> input = run.input(samples), output = run.output(samples);
    const size_t output_floats = (size_t)output.pixels() * output.channels;
    const device_array<float> given = device_copy(inputs, (size_t)input.pixels() * input.channels),
                              taken = device_new<float>(output_floats);
    copy_tensor(queue.get(), dense(input, given.get()), input);
    const recording once = record(queue.get(), [&] { run.queue_on(queue.get(), samples); });
    std::chrono::duration<double> elapsed{};
    for (int round = 0; round < 2; round++) { /* the first warms up */
        const auto start = std::chrono::steady_clock::now();
        for (int i = 0; i < repeats; i++)
            check(cudaGraphLaunch(once.get(), queue.get()));
        check(cudaStreamSynchronize(queue.get()));
        elapsed = std::chrono::steady_clock::now() - start;
    }
    copy_tensor(queue.get(), output, dense(output, taken.get()));
    check(cudaStreamSynchronize(queue.get()));
    copy_now(outputs, taken.get(), output_floats);
    return elapsed.count() / repeats;
}

extern "C" __attribute__((visibility("default"))) const gpu_running_module limbus_module = {
    [] { return guarded(require_gpu); },
    [](const nn_fused *fused, nn_shape input, gpu_network **n) {
        return guarded([&] { *n = new gpu_network(*fused, input); });
    },
    [](gpu_network *n) { delete n; },
    [](gpu_desk **desk) { return guarded([&] { *desk = new gpu_desk; }); },
    [](gpu_desk *desk) { delete desk; },
    [](gpu_network *n, gpu_desk *desk, const gpu_window *input, const float **maps) {
        return guarded([&] {
            desk->lay_out(*input, nullptr, nn_size(n->net.output_shape()) * sizeof(float));
            n->run(*desk, false);
            *maps = (const float *)desk->work.result;
        });
    },
    [](gpu_network *n, gpu_desk *desk, const gpu_window *crop, const gpu_sheet *sheet, const gpu_code **code) {
        return guarded([&] {
            desk->lay_out(*crop, sheet, sizeof **code);
            n->run(*desk, true);
            *code = (const gpu_code *)desk->work.result;
        });
    },
    [](gpu_network *n, int samples, int repeats, const float *inputs, float *outputs, double *seconds) {
        return guarded([&] { *seconds = time_network(n->net, samples, repeats, inputs, outputs); });
    },
};
