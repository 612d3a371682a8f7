/* Tensors that are never needed together share memory. */
#pragma once

#include <stddef.h>

typedef struct {
    size_t size, offset;
    int first, last; /* the steps between which it is in use, both included */
} nn_block;

/* Gives each block in turn the lowest offset that is free while it is in use. Returns the size of the arena. */
size_t nn_place_blocks(nn_block *blocks, int count);
