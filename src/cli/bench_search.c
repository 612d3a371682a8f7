#include "cli/bench_search.h"

#include <omp.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/status.h"
#include "cli/common/command.h"
#include "gallery/search/index.h"
#include "iris/engine.h"
#include "iris/rates.h"
#include "limbus/gallery.h"
#include "synth/codes.h"

enum { DEFAULT_EYES = 100000, CPU_PROBES = 32, ADDED_AT_ONCE = 512, LEAST_ROUNDS = 3, MOST_ROUNDS = 501 };

static const double SECONDS = 2;

typedef struct {
    search_figures *figures;
    search_index *index;
    limbus_template templates[MAX_BENCH_PROBES]; /* the gallery's on their way in, then the probes */
    size_t searched, compared, found;            /* probes, and their pairs at each stage */
} trial;

static int64_t mate_of(const trial *t, size_t probe) {
    return (int64_t)probe * t->figures->eyes / MAX_BENCH_PROBES;
}

static limbus_status fill(trial *t, const limbus_engine *engine) {
    TRY(index_open(engine, &t->index));
    for (int first = 0; first < t->figures->eyes; first += ADDED_AT_ONCE) {
        const int count = min_int(ADDED_AT_ONCE, t->figures->eyes - first);
        int64_t ids[ADDED_AT_ONCE];
        for (int i = 0; i < count; i++)
            make_up_template(engine, ids[i] = first + i, 0, &t->templates[i]);
        const double start = seconds_now();
        TRY(index_add(t->index, ids, t->templates, count));
        t->figures->ready_seconds += seconds_now() - start;
    }
    for (int i = 0; i < MAX_BENCH_PROBES; i++)
        make_up_template(engine, mate_of(t, i), 1, &t->templates[i]);
    return LIMBUS_OK;
}

static limbus_status time_search(trial *t, size_t first, int probes, int threads, double *eyes_per_s) {
    search_hits found;
    first %= MAX_BENCH_PROBES - probes + 1;
    omp_set_num_threads(threads);
    const double start = seconds_now();
    TRY(index_search(t->index, &t->templates[first], probes, t->figures->threshold, &found));
    *eyes_per_s = (double)probes * t->figures->eyes / (seconds_now() - start);
    t->searched += probes;
    t->compared += found.compared;
    for (size_t i = 0; i < found.count; i++)
        t->found += found.hits[i].id == mate_of(t, first + found.hits[i].probe);
    free(found.hits);
    return LIMBUS_OK;
}

static int by_value(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *values, int count) {
    qsort(values, count, sizeof *values, by_value);
    return values[count / 2];
}

/* The three kinds of search take turns, so that a change in the machine's load affects them alike. */
static limbus_status time_searches(trial *t) {
    enum { LONE_PROBES = 4 }; /* a round */
    search_figures *f = t->figures;
    const int threads = omp_get_max_threads();
    double all[MOST_ROUNDS], one_thread[MOST_ROUNDS], one_probe[MOST_ROUNDS * LONE_PROBES];
    int rounds = 0;
    for (const double end = seconds_now() + SECONDS;
         rounds < MOST_ROUNDS && (rounds < LEAST_ROUNDS || seconds_now() < end); rounds++) {
        const size_t first = (size_t)rounds * f->probes;
        if (threads > 1)
            TRY(time_search(t, first, f->probes, 1, &one_thread[rounds]));
        TRY(time_search(t, first, f->probes, threads, &all[rounds]));
        for (int i = rounds * LONE_PROBES; i < (rounds + 1) * LONE_PROBES; i++)
            TRY(time_search(t, i, 1, threads, &one_probe[i]));
    }
    f->eyes_per_s = median(all, rounds);
    f->one_thread_eyes_per_s = threads > 1 ? median(one_thread, rounds) : f->eyes_per_s;
    f->one_probe_eyes_per_s = median(one_probe, rounds * LONE_PROBES);
    f->mates_found = (double)t->found / (double)t->searched;
    f->passed_sieve = (double)(t->compared - t->found) / (double)t->searched / f->eyes;
    return LIMBUS_OK;
}

limbus_status measure_search(const limbus_engine *engine, bool on_gpu, search_figures *f) {
    f->eyes = f->eyes ? f->eyes : DEFAULT_EYES;
    f->probes = f->probes ? f->probes : on_gpu ? MAX_BENCH_PROBES : CPU_PROBES;
    f->threshold = min_float(threshold_for_search(f->eyes, limbus_gallery_default_settings().false_positive_rate),
                             engine->threshold);
    trial *t = or_exit(calloc(1, sizeof *t));
    t->figures = f;
    limbus_status status = fill(t, engine);
    if (!status)
        status = time_searches(t);
    index_close(t->index);
    free(t);
    return status;
}

json_t *search_figures_json(const search_figures *f) {
    return json_pack("{s:i, s:i, s:o, s:I, s:I, s:f, s:o, s:o}", "gallery_eyes", f->eyes, "probes", f->probes,
                     "threshold", json_rounded(f->threshold), "one_thread_eyes_per_s",
                     (json_int_t)f->one_thread_eyes_per_s, "one_probe_eyes_per_s", (json_int_t)f->one_probe_eyes_per_s,
                     "passed_sieve", f->passed_sieve, "mates_found", json_rounded(f->mates_found), "ready_s",
                     json_rounded(f->ready_seconds));
}

void print_search_figures(const search_figures *f) {
    printf("search of %d made-up eyes, %d probes at once, on %d thread(s)\n", f->eyes, f->probes,
           omp_get_max_threads());
    printf("  all threads       %8.1f million eyes/s\n", f->eyes_per_s / 1e6);
    printf("  one thread        %8.1f million eyes/s\n", f->one_thread_eyes_per_s / 1e6);
    printf("  a lone probe      %8.1f million eyes/s\n", f->one_probe_eyes_per_s / 1e6);
    printf("  mates found       %8.2f %% at distance %.3f\n", 100 * f->mates_found, f->threshold);
    printf("  others compared   %8.4f %%\n", 100 * f->passed_sieve);
}
