/* What limbus-cuda-search.so offers the index: the sieve, over a copy of the strips. One thread at a time. */
#pragma once

#include "base/device.h"
#include "gallery/search/sieve.h"

#define GPU_SEARCH_MODULE "limbus-cuda-search.so"

enum {
    GPU_ROW_BYTES = 128, /* a word for each thread of a warp */
    GPU_STRIP_BYTES = SKETCH_BITS * GPU_ROW_BYTES,
};

typedef struct gpu_strips gpu_strips;

typedef struct {
    gpu_finder *find_gpu;
    gpu_error (*open)(size_t capacity, gpu_strips **strips);
    void (*close)(gpu_strips *strips);
    gpu_error (*store)(gpu_strips *strips, size_t first, size_t count, const uint8_t *from);
    /* Fills `passed` with a row for each query and each of `count` strips from `first`; strips vary fastest. */
    gpu_error (*sieve)(gpu_strips *strips, size_t first, size_t count, const sieve_query *queries, int query_count,
                       uint64_t *passed);
} gpu_search_module;
