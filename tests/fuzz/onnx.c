/* Whatever decodes must also plan, run, and survive being written and read again. */
#include <stdlib.h>

#include "base/memory.h"
#include "nn/onnx.h"
#include "nn/plan.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    nn_graph graph, again;
    if (onnx_decode(data, size, &graph) != LIMBUS_OK)
        return 0;
    for (int int8 = 0; int8 < 2 && graph.tensor_floats < 100000 && nn_multiply_adds(&graph) < 10000000; int8++) {
        nn_plan plan;
        if ((int8 ? nn_plan_make_int8 : nn_plan_make)(&graph, isa_best(), &plan) != LIMBUS_OK)
            continue;
        float *arena = floats_new(plan.arena_floats);
        nn_plan_run(&plan, arena);
        free(arena);
        nn_plan_free(&plan);
    }
    byte_buffer bytes;
    if (onnx_encode(&graph, &bytes) || onnx_decode(bytes.data, bytes.size, &again) || again.count != graph.count)
        abort();
    free(bytes.data);
    nn_graph_free(&again);
    nn_graph_free(&graph);
    return 0;
}
