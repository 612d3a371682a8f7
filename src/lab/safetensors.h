/* Tensors in a safetensors file: 8 bytes of length, that much JSON, then the numbers. */
#pragma once

#include <jansson.h>

#include "base/file.h"
#include "base/half.h"

enum { SAFETENSORS_MAX_BYTES = 1 << 30, SAFETENSORS_MAX_HEADER = 8 << 20 };

typedef struct {
    json_t *header;      /* release with json_decref */
    byte_buffer numbers; /* borrowed from the file */
} safetensors;

limbus_status safetensors_parse(byte_buffer file, safetensors *tensors);
/* The F32 or F16 tensor `name`, which must have just these dimensions, each from 1 to 32,767; at most four. */
limbus_status safetensors_find(const safetensors *tensors, const char *name, const int *dimensions, int count,
                               stored_numbers *found);
