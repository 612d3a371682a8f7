/* run-network MODEL: floats in on standard input; on standard output, the result from each instruction set in turn.
 * It lets peers.py check the engine against another runtime. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "iris/models.h"
#include "nn/plan.h"

static bool run(const nn_graph *graph, instruction_set isa, const float *input) {
    nn_plan plan;
    if (nn_plan_make(graph, isa, &plan) != LIMBUS_OK)
        return false;
    float *arena = floats_new(plan.arena_floats);
    const bool done = arena && fwrite(nn_plan_run(&plan, memcpy(arena, input, nn_size(plan.input) * sizeof(float))),
                                      nn_size(plan.output) * sizeof(float), 1, stdout);
    free(arena);
    nn_plan_free(&plan);
    return done;
}

int main(int argc, char **argv) {
    nn_graph graph;
    if (argc != 2 || model_load(NULL, argv[1], &graph, NULL) != LIMBUS_OK) {
        fprintf(stderr, "usage: run-network MODEL\n%s\n", limbus_last_error());
        return EXIT_FAILURE;
    }
    const size_t count = nn_size(graph.nodes[0].shape);
    float *input = floats_new(count);
    bool done = input && fread(input, sizeof(float), count, stdin) == count;
    for (instruction_set isa = 0; done && isa < ISA_COUNT && isa_runs_here(isa); isa++)
        done = run(&graph, isa, input);
    free(input);
    nn_graph_free(&graph);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
