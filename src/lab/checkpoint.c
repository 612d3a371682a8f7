#include "lab/checkpoint.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/status.h"

typedef struct {
    uint64_t checksum; /* of all that follows */
    uint64_t recipe_fingerprint;
    int64_t steps;
    float numbers[]; /* weights, then both moments */
} checkpoint;

static size_t size_for(const nn_graph *graph) {
    return sizeof(checkpoint) + 3 * graph->weight_count * sizeof(float);
}

static uint64_t checksum_of(const checkpoint *c, size_t size) {
    return hash_bytes((const char *)c + sizeof c->checksum, size - sizeof c->checksum);
}

limbus_status checkpoint_save(const char *path, uint64_t recipe_fingerprint, const nn_graph *graph,
                              const optimiser *o) {
    checkpoint *c = malloc(size_for(graph));
    if (!c)
        return FAIL_PLAIN(LIMBUS_NO_MEMORY);
    c->recipe_fingerprint = recipe_fingerprint;
    c->steps = o->steps;
    memcpy(c->numbers, graph->weights, graph->weight_count * sizeof(float));
    memcpy(c->numbers + graph->weight_count, o->moments, 2 * graph->weight_count * sizeof(float));
    c->checksum = checksum_of(c, size_for(graph));
    const limbus_status status = file_write(path, c, size_for(graph));
    free(c);
    return status;
}

limbus_status checkpoint_resume(const char *path, uint64_t recipe_fingerprint, nn_graph *graph, optimiser *o) {
    if (access(path, F_OK) != 0)
        return LIMBUS_OK;
    byte_buffer file;
    const bool read = file_read(path, size_for(graph), &file) == LIMBUS_OK;
    const checkpoint *c = (const void *)file.data;
    const bool fits = read && file.size == size_for(graph) && c->recipe_fingerprint == recipe_fingerprint &&
                      c->checksum == checksum_of(c, file.size);
    if (fits) {
        o->steps = c->steps;
        memcpy(graph->weights, c->numbers, graph->weight_count * sizeof(float));
        memcpy(o->moments, c->numbers + graph->weight_count, 2 * graph->weight_count * sizeof(float));
    }
    free(file.data);
    return fits ? LIMBUS_OK
                : FAIL(LIMBUS_BAD_ARGUMENT, "%s is damaged or from another recipe: delete it to start again", path);
}
