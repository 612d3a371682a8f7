/* The GPU's sieve against the CPU's. */
#include "search_cases.h"

TEST(the_gpu_passes_the_same_eyes_as_the_cpu) {
    const void *gpu;
    if (device_module("cuda", GPU_SEARCH_MODULE, &gpu))
        skip();
    search_index *index;
    assert_ok(index_open_on(engine, gpu, &index));
    assert_sieves_as_the_default(index, 70000, 37);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_gpu_passes_the_same_eyes_as_the_cpu)};
    return cmocka_run_group_tests(tests, open_library, close_library);
}
