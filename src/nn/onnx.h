/* Graphs as ONNX models, with a batch of one. ONNX lays tensors out [channel][row][column]; only weights move. */
#pragma once

#include "base/file.h"
#include "nn/graph.h"

enum { ONNX_MAX_BYTES = 256 * 1024 * 1024 };

/* A last Sigmoid or Softmax is left out, so that the graph gives logits.
 * A failure names the operator or attribute that is unsupported, and leaves the graph empty. */
limbus_status onnx_decode(const uint8_t *bytes, size_t size, nn_graph *graph);
limbus_status onnx_encode(const nn_graph *graph, byte_buffer *bytes);
/* With kernels in half precision, each cast back to floats: half the size, and any runtime still computes in floats. */
limbus_status onnx_encode_half(const nn_graph *graph, byte_buffer *bytes);
limbus_status onnx_save(const nn_graph *graph, const char *path);
