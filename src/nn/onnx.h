/* Graphs as ONNX models, with a batch of one. ONNX lays tensors out [channel][row][column]; only weights move. */
#pragma once

#include "base/file.h"
#include "nn/graph.h"

enum { ONNX_MAX_BYTES = 256 * 1024 * 1024 };

/* A failure names the operator or attribute that is unsupported, and leaves the graph empty. */
limbus_status onnx_decode(const uint8_t *bytes, size_t size, nn_graph *graph);
limbus_status onnx_encode(const nn_graph *graph, byte_buffer *bytes);
limbus_status onnx_save(const nn_graph *graph, const char *path);
