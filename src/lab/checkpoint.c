#include "lab/checkpoint.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/status.h"

typedef struct {
    uint64_t checksum; /* of all that follows */
    uint64_t fingerprint;
    int64_t steps;
    loss_history history;
    float numbers[]; /* weights, both moments, and any best weights */
} checkpoint;

static size_t size_for(const run_state *run) {
    return sizeof(checkpoint) + (run->best_weights ? 4 : 3) * run->graph->weight_count * sizeof(float);
}

static uint64_t checksum_of(const checkpoint *c, size_t size) {
    return hash_bytes((const char *)c + sizeof c->checksum, size - sizeof c->checksum);
}

limbus_status checkpoint_save(const char *path, const run_state *run) {
    const size_t count = run->graph->weight_count;
    checkpoint *c = calloc(1, size_for(run));
    if (!c)
        return FAIL_PLAIN(LIMBUS_NO_MEMORY);
    c->fingerprint = run->fingerprint;
    c->steps = run->optimiser->steps;
    c->history = *run->history;
    memcpy(c->numbers, run->graph->weights, count * sizeof(float));
    memcpy(c->numbers + count, run->optimiser->moments, 2 * count * sizeof(float));
    if (run->best_weights)
        memcpy(c->numbers + 3 * count, run->best_weights, count * sizeof(float));
    c->checksum = checksum_of(c, size_for(run));
    const limbus_status status = file_write(path, c, size_for(run));
    free(c);
    return status;
}

limbus_status checkpoint_resume(const char *path, const run_state *run) {
    if (access(path, F_OK) != 0)
        return LIMBUS_OK;
    const size_t count = run->graph->weight_count;
    byte_buffer file;
    const bool read = file_read(path, size_for(run), &file) == LIMBUS_OK;
    const checkpoint *c = (const void *)file.data;
    const bool fits = read && file.size == size_for(run) && c->fingerprint == run->fingerprint &&
                      c->checksum == checksum_of(c, file.size) && c->steps >= 0 && c->history.best >= 0 &&
                      c->history.best < c->history.count && c->history.count <= STAGES + 1;
    if (fits) {
        run->optimiser->steps = c->steps;
        *run->history = c->history;
        memcpy(run->graph->weights, c->numbers, count * sizeof(float));
        memcpy(run->optimiser->moments, c->numbers + count, 2 * count * sizeof(float));
        if (run->best_weights)
            memcpy(run->best_weights, c->numbers + 3 * count, count * sizeof(float));
    }
    free(file.data);
    return fits ? LIMBUS_OK
                : FAIL(LIMBUS_BAD_ARGUMENT,
                       "%s is damaged, or from another recipe, other options or other data: delete it to start again",
                       path);
}
