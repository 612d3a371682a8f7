/* run-network MODEL float|int8 INSTRUCTION_SET SECONDS: runs a network again and again, for peers.py.
 * It reads the input's floats from standard input. It writes the output's, and then the median CPU milliseconds as one
 * more. Exit status 3 means that this processor lacks the instruction set. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/memory.h"
#include "iris/models.h"
#include "nn/plan.h"

enum { MOST_RUNS = 5000, EXIT_NO_SUCH_SET = 3 };

static double cpu_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static int by_value(const void *a, const void *b) {
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

static bool run(const nn_plan *plan, const float *input, float *arena, double seconds) {
    static float times[MOST_RUNS];
    const float *output = NULL;
    int runs = 0;
    for (const double end = cpu_seconds() + seconds; runs == 0 || (runs < MOST_RUNS && cpu_seconds() < end);) {
        const double start = cpu_seconds();
        output = nn_plan_run(plan, memcpy(arena, input, nn_size(plan->input) * sizeof(float)));
        times[runs++] = (float)(1e3 * (cpu_seconds() - start));
    }
    qsort(times, runs, sizeof *times, by_value);
    return fwrite(output, nn_size(plan->output) * sizeof(float), 1, stdout) &&
           fwrite(&times[runs / 2], sizeof(float), 1, stdout);
}

int main(int argc, char **argv) {
    instruction_set isa;
    nn_graph graph;
    nn_plan plan;
    if (argc == 5 && isa_choose(argv[3], &isa) != LIMBUS_OK)
        return EXIT_NO_SUCH_SET;
    if (argc != 5 || model_load(NULL, argv[1], &graph, NULL) != LIMBUS_OK ||
        (strcmp(argv[2], "int8") == 0 ? nn_plan_make_int8 : nn_plan_make)(&graph, isa, &plan) != LIMBUS_OK) {
        fprintf(stderr, "usage: run-network MODEL float|int8 INSTRUCTION_SET SECONDS\n%s\n", limbus_last_error());
        return EXIT_FAILURE;
    }
    const size_t count = nn_size(plan.input);
    float *input = floats_new(count), *arena = floats_new(plan.arena_floats);
    const bool done = input && arena && fread(input, sizeof(float), count, stdin) == count &&
                      run(&plan, input, arena, strtod(argv[4], NULL));
    free(input);
    free(arena);
    nn_plan_free(&plan);
    nn_graph_free(&graph);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
