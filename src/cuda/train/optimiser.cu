#include "cuda/train/optimiser.cuh"

#include <cub/block/block_reduce.cuh>
#include <map>

namespace {

enum rule : uint8_t { UNTOUCHED, PLAIN, DECAYED, STATISTIC };
enum { THREADS = 256, MATRIX_THREADS = 1024, COLUMN_STEP = 64, BLAS_WORKSPACE = 32 << 20 };

using kernel_matrix = gpu_optimiser::kernel_matrix;

void check(cublasStatus_t status) {
    if (status != CUBLAS_STATUS_SUCCESS)
        throw std::runtime_error(std::string("cuBLAS: ") + cublasGetStatusString(status));
}

__global__ void step_elementwise(learnt_arrays a, float *moments, const uint8_t *rules, int count,
                                 const step_sizes *sizes) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count || rules[i] == UNTOUCHED)
        return;
    const step_sizes s = *sizes;
    const float weight = a.weights[i] * (rules[i] == DECAYED ? s.kept : 1), gradient = a.gradients[i];
    a.weights[i] = weight - (rules[i] == STATISTIC     ? (weight - gradient) * s.statistics_share
                             : s.kind == OPTIMISER_SGD ? sgd_change(s, gradient, moments + i)
                                                       : adam_change(s, gradient, moments + i, moments + count + i));
}

/* In these three, a block takes one matrix. */

__global__ void start_matrices(learnt_arrays a, float *first, const kernel_matrix *kernels, int rows, int columns,
                               float *x) {
    using reduction = cub::BlockReduce<float, MATRIX_THREADS>;
    __shared__ reduction::TempStorage scratch;
    __shared__ float shrink;
    const kernel_matrix k = kernels[blockIdx.x];
    x += (size_t)blockIdx.x * rows * columns;
    float squares = 0;
    for (int i = threadIdx.x; i < k.fan_in * k.channels; i += MATRIX_THREADS) {
        const float value = muon_direction(a.gradients[k.weights + i], first + k.weights + i);
        x[i / k.channels * columns + i % k.channels] = value;
        squares += value * value;
    }
    squares = reduction(scratch).Sum(squares);
    if (threadIdx.x == 0)
        shrink = rsqrtf(squares + 1e-20f);
    __syncthreads();
    for (int i = threadIdx.x; i < k.fan_in * k.channels; i += MATRIX_THREADS)
        x[i / k.channels * columns + i % k.channels] *= shrink;
}

/* From G^2 to a + b G + c G^2. */
__global__ void finish_polynomials(const float *gram, int columns, float *polynomial) {
    const size_t start = (size_t)blockIdx.x * columns * columns;
    for (int i = threadIdx.x; i < columns * columns; i += MATRIX_THREADS)
        polynomial[start + i] =
            (i % (columns + 1) ? 0 : MUON_A) + MUON_B * gram[start + i] + MUON_C * polynomial[start + i];
}

__global__ void apply_matrices(learnt_arrays a, const kernel_matrix *kernels, int rows, int columns, const float *x,
                               const step_sizes *sizes) {
    const kernel_matrix k = kernels[blockIdx.x];
    const float kept = sizes->kept, size = sizes->rate * k.gain;
    x += (size_t)blockIdx.x * rows * columns;
#pragma unroll 4
    for (int i = threadIdx.x; i < k.fan_in * k.channels; i += MATRIX_THREADS)
        a.weights[k.weights + i] =
            kept * a.weights[k.weights + i] - size * x[i / k.channels * columns + i % k.channels];
}

} // namespace

gpu_optimiser::gpu_optimiser(const nn_graph &graph, optimiser_kind kind, bool exact, learnt_arrays shared,
                             float *device_moments)
    : arrays(shared), moments(device_moments), weight_count((int)graph.weight_count) {
    std::vector<uint8_t> table(weight_count, UNTOUCHED);
    std::map<int, std::vector<kernel_matrix>> by_columns;
    for (const nn_node *node = graph.nodes; node < graph.nodes + graph.count; node++) {
        const int channels = node->shape.channels;
        uint8_t *own = table.data() + node->weights;
        if (is_orthogonalised(kind, node)) {
            const int fan_in = nn_fan_in(&graph, node);
            by_columns[round_up(channels, COLUMN_STEP)].push_back(
                {node->weights, fan_in, channels, muon_gain(fan_in, channels)});
            continue;
        }
        std::fill_n(own, node->weight_count, PLAIN);
        if (nn_has_kernel(node))
            std::fill_n(own, nn_fan_in(&graph, node) * channels, DECAYED);
        else if (node->op == NN_BATCH_NORM)
            std::fill_n(own + 2 * channels, 2 * channels, STATISTIC);
    }
    rules = device_copy(table);
    for (const auto &[columns, kernels] : by_columns)
        add_group(columns, kernels, exact);
}

void gpu_optimiser::add_group(int columns, const std::vector<kernel_matrix> &kernels, bool exact) {
    group g{0, columns, (int)kernels.size(), device_copy(kernels)};
    for (const kernel_matrix &k : kernels)
        g.rows = std::max(g.rows, round_up(k.fan_in, 8));
    for (device_array<float> *matrices : {&g.x, &g.next})
        *matrices = device_new<float>((size_t)g.count * g.rows * columns);
    for (device_array<float> *matrices : {&g.gram, &g.polynomial})
        *matrices = device_new<float>((size_t)g.count * columns * columns);
    cublasHandle_t handle = nullptr;
    check(cublasCreate(&handle));
    g.blas.reset(handle);
    g.workspace = device_new<char>(BLAS_WORKSPACE); /* else cuBLAS would allocate inside a recording */
    check(cublasSetStream(handle, g.queue.get()));
    check(cublasSetWorkspace(handle, g.workspace.get(), BLAS_WORKSPACE));
    check(cublasSetMathMode(handle, exact ? CUBLAS_DEFAULT_MATH : CUBLAS_TF32_TENSOR_OP_MATH));
    groups.push_back(std::move(g));
}

/* cuBLAS goes by columns, so it sees each X as its transpose. G is symmetric. */
void gpu_optimiser::orthogonalise(group &g, const step_sizes *sizes) {
    const cudaStream_t queue = g.queue.get();
    const int side = g.columns;
    const auto multiply = [&](const float *a, int inner, const float *b, cublasOperation_t turn, int columns,
                              float *out) {
        const float one = 1, zero = 0;
        check(cublasSgemmStridedBatched(g.blas.get(), CUBLAS_OP_N, turn, side, columns, inner, &one, a, side,
                                        (long long)side * inner, b, side, (long long)inner * columns, &zero, out, side,
                                        (long long)side * columns, g.count));
    };
    float *x = g.x.get(), *next = g.next.get();
    start_matrices<<<g.count, MATRIX_THREADS, 0, queue>>>(arrays, moments, g.kernels.get(), g.rows, side, x);
    for (int round = 0; round < MUON_ROUNDS; round++) {
        multiply(x, g.rows, x, CUBLAS_OP_T, side, g.gram.get());
        multiply(g.gram.get(), side, g.gram.get(), CUBLAS_OP_N, side, g.polynomial.get());
        finish_polynomials<<<g.count, MATRIX_THREADS, 0, queue>>>(g.gram.get(), side, g.polynomial.get());
        multiply(g.polynomial.get(), side, x, CUBLAS_OP_N, g.rows, next);
        std::swap(x, next);
    }
    apply_matrices<<<g.count, MATRIX_THREADS, 0, queue>>>(arrays, g.kernels.get(), g.rows, side, x, sizes);
}

void gpu_optimiser::queue_step(cudaStream_t queue, const step_sizes *sizes) {
    for (group &g : groups) {
        follow(queue, g.queue.get());
        orthogonalise(g, sizes);
    }
    step_elementwise<<<weight_count / THREADS + 1, THREADS, 0, queue>>>(arrays, moments, rules.get(), weight_count,
                                                                        sizes);
    for (group &g : groups)
        follow(g.queue.get(), queue);
    ::check(cudaGetLastError());
}
