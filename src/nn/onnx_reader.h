/* What the two halves of the ONNX reader share: onnx_read.c walks the file, and onnx_operators.c reads each operator.
 */
#pragma once

#include "base/half.h"
#include "nn/graph.h"
#include "onnx.pb-c.h"

/* What a name in the file stands for. */
typedef struct {
    const char *name;
    int node;                          /* or NN_NONE */
    const Onnx__TensorProto *constant; /* or NULL */
} onnx_value;

typedef struct {
    const Onnx__NodeProto *node; /* the one being read */
    nn_graph *graph;
    onnx_value *values;
    size_t value_count;
    bool is_last;
} onnx_reader;

static inline bool same_name(const char *a, const char *b) {
    return a && b && strcmp(a, b) == 0;
}

/* One with neither node nor constant if there is no such name. */
onnx_value onnx_value_named(const onnx_reader *r, const char *name);
/* Appends the operator to the graph, and says what its output is. */
limbus_status onnx_read_operator(const onnx_reader *r, onnx_value *output);
