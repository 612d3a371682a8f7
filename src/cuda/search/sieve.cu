/* The sieve on a GPU. A warp runs one query against one strip. The warps of a block share their strip and keep in
 * step, so that the rows which one has read are in the cache for the others. */
#include "cuda/runtime.cuh"
#include "cuda/search.h"

namespace {

using lanes = uint32_t;
struct fetcher {};

constexpr int ROW_BYTES = GPU_ROW_BYTES, ROW_WORDS = ROW_BYTES / sizeof(lanes), BLOCK_QUERIES = 16;

#define LANE_FUNCTION __device__ __forceinline__
#define LANE_UNROLLED _Pragma("unroll")

LANE_FUNCTION lanes add_three(lanes *sum, lanes a, lanes b) {
    const lanes carry = (a & b) | ((a | b) & *sum);
    *sum ^= a ^ b;
    return carry;
}

LANE_FUNCTION void fetch_more(fetcher *) {
}

LANE_FUNCTION void keep_in_step() {
    __syncthreads();
}

#include "gallery/search/sieve_lanes.h"

__global__ __launch_bounds__(ROW_WORDS *BLOCK_QUERIES) void sieve(const uint8_t *__restrict__ strips, size_t count,
                                                                  const sieve_query *__restrict__ queries,
                                                                  int query_count, lanes *__restrict__ passed) {
    const unsigned groups = divide_up(query_count, blockDim.y);
    const size_t strip = blockIdx.x / groups;
    const int query = blockIdx.x % groups * blockDim.y + threadIdx.y;
    /* A warp past the last query repeats it, so as to reach every barrier. */
    const lanes result = sieve_strip(&queries[min(query, query_count - 1)],
                                     strips + strip * GPU_STRIP_BYTES + threadIdx.x * sizeof(lanes), nullptr);
    if (query < query_count)
        passed[(query * count + strip) * ROW_WORDS + threadIdx.x] = result;
}

/* Keeps its memory from one call to the next. */
template <typename T> struct growing_array {
    device_array<T> values;
    size_t capacity = 0;

    T *at_least(size_t count) {
        if (count > capacity) {
            values = device_new<T>(count);
            capacity = count;
        }
        return values.get();
    }
};

} // namespace

struct gpu_strips {
    device_array<uint8_t> strips;
    growing_array<sieve_query> queries;
    growing_array<lanes> passed;

    void run(size_t first, size_t count, const sieve_query *from, int query_count, uint64_t *to) {
        const size_t words = query_count * count * ROW_WORDS;
        copy_now(queries.at_least(query_count), from, query_count);
        const dim3 block(ROW_WORDS, std::min(query_count, BLOCK_QUERIES));
        const unsigned blocks = count * divide_up(query_count, block.y);
        lanes *const rows = passed.at_least(words);
        sieve<<<blocks, block, 0, cudaStreamPerThread>>>(strips.get() + first * GPU_STRIP_BYTES, count,
                                                         queries.values.get(), query_count, rows);
        check(cudaGetLastError());
        copy_now(reinterpret_cast<lanes *>(to), rows, words);
    }
};

extern "C" __attribute__((visibility("default"))) const gpu_search_module limbus_module = {
    [] { return guarded(require_gpu); },
    [](size_t capacity, gpu_strips **s) {
        return guarded([&] { *s = new gpu_strips{device_new<uint8_t>(capacity * GPU_STRIP_BYTES)}; });
    },
    [](gpu_strips *s) { delete s; },
    [](gpu_strips *s, size_t first, size_t count, const uint8_t *from) {
        return guarded([&] { copy_now(s->strips.get() + first * GPU_STRIP_BYTES, from, count * GPU_STRIP_BYTES); });
    },
    [](gpu_strips *s, size_t first, size_t count, const sieve_query *queries, int query_count, uint64_t *passed) {
        return guarded([&] { s->run(first, count, queries, query_count, passed); });
    },
};
