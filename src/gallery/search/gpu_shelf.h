/* A GPU's copy of a shelf's sketches, brought up to date before each use. Threads take turns at it. */
#pragma once

#include <pthread.h>

#include "cuda/search.h"
#include "gallery/search/shelf.h"

/* Start from a zeroed one with its module and lock. */
typedef struct {
    const gpu_search_module *module;
    pthread_mutex_t turn;
    gpu_strips *strips;
    size_t capacity, used; /* in spans */
    uint64_t revision;     /* of the shelf, as copied */
} gpu_shelf;

void gpu_shelf_free(gpu_shelf *copy);

/* Fills `passed` with a bit for each query and each slot of the spans from `first_span`; slots vary fastest. */
limbus_status gpu_shelf_sieve(gpu_shelf *copy, const shelf *s, size_t first_span, const sieve_query *queries,
                              int query_count, uint64_t *passed);
