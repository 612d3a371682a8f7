#include "cli/bench_batch.h"

#include "base/clock.h"

static const double WARM_UP_SECONDS = 0.5, TIMED_SECONDS = 1;

limbus_status measure_template_rate(const limbus_engine *engine, const limbus_image *images, int count, int threads,
                                    double *per_second) {
    long made = 0;
    bool failed = false;
    double start = 0;
#pragma omp parallel num_threads(threads) reduction(+ : made) reduction(|| : failed)
    {
        limbus_workspace *workspace = NULL;
        limbus_sample sample;
        failed = limbus_workspace_open(engine, &workspace) || limbus_make_sample(workspace, images, &sample);
#pragma omp barrier
#pragma omp single
        start = seconds_now() + WARM_UP_SECONDS;
        for (int i = 0; !failed && seconds_now() < start + TIMED_SECONDS; i++) {
            const bool timed = seconds_now() >= start;
            failed = limbus_make_sample(workspace, &images[i % count], &sample);
            made += timed ? sample.count : 0;
        }
#pragma omp barrier /* closing stalls a GPU */
        limbus_workspace_close(workspace);
    }
    *per_second = (double)made / TIMED_SECONDS;
    return failed ? FAIL(LIMBUS_NO_MEMORY, "templates could not be made on %d threads at once", threads) : LIMBUS_OK;
}
