#include "nn/arena.h"

#include <stdbool.h>

static bool collide(const nn_block *a, const nn_block *b) {
    return a->first <= b->last && b->first <= a->last && a->offset < b->offset + b->size &&
           b->offset < a->offset + a->size;
}

size_t nn_place_blocks(nn_block *blocks, int count) {
    size_t total = 0;
    for (nn_block *block = blocks; block < blocks + count; block++) {
        block->offset = 0;
        for (bool moved = true; moved;) {
            moved = false;
            for (const nn_block *placed = blocks; placed < block; placed++)
                if (placed->size && collide(block, placed)) {
                    block->offset = placed->offset + placed->size;
                    moved = true;
                }
        }
        if (block->offset + block->size > total)
            total = block->offset + block->size;
    }
    return total;
}
