/* What the GPU tests share. */
#pragma once

#include "support.h"

#include "base/device.h"

#define assert_gpu(call) assert_ok(gpu_status(call))

/* Skips the test where there is no GPU, unless LIMBUS_TEST_GPU says that there must be one. */
static inline const void *gpu_module_or_skip(const char *file) {
    const void *module = NULL;
    if (device_module("cuda", file, &module) && !getenv("LIMBUS_TEST_GPU"))
        skip();
    if (!module)
        fail_msg("%s", limbus_last_error());
    return module;
}

/* |actual - expected| / |expected|, as vectors. `floor` is added to the divisor, for what should be nearly zero. */
static inline double relative_error(const float *actual, const float *expected, size_t count, double floor) {
    double error = 0, size = 0;
    for (size_t i = 0; i < count; i++) {
        error += square(actual[i] - expected[i]);
        size += square(expected[i]);
    }
    return sqrt(error) / (sqrt(size) + floor);
}

/* Reports a miss and goes on, so that one run on a GPU shows every fault. Returns the number of misses. */
static inline int count_miss(const char *name, const char *what, double error, double tolerance) {
    if (error <= tolerance)
        return 0;
    print_error("%s: the error in %s is %g, over %g\n", name, what, error, tolerance);
    return 1;
}
