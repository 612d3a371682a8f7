#include "gallery/search/gpu_shelf.h"

#include "base/status.h"

enum { SPAN_STRIPS = SPAN_SKETCH_BYTES / GPU_STRIP_BYTES };

void gpu_shelf_free(gpu_shelf *copy) {
    if (copy->strips)
        copy->module->close(copy->strips);
    copy->strips = NULL;
    copy->capacity = copy->used = copy->revision = 0;
}

static limbus_status catch_up(gpu_shelf *copy, const shelf *s) {
    const size_t spans = shelf_spans(s);
    if (spans > copy->capacity) {
        gpu_shelf_free(copy);
        const size_t capacity = spans + spans / 8;
        TRY(gpu_status(copy->module->open(capacity * SPAN_STRIPS, &copy->strips)));
        copy->capacity = capacity;
    }
    for (size_t span = 0; span < spans || span < copy->used; span++) /* an emptied span is wiped too */
        if (span_at(s, span)->revision > copy->revision)
            TRY(gpu_status(
                copy->module->store(copy->strips, span * SPAN_STRIPS, SPAN_STRIPS, shelf_strip(s, span * SPAN_EYES))));
    copy->used = spans;
    copy->revision = s->revision;
    return LIMBUS_OK;
}

limbus_status gpu_shelf_sieve(gpu_shelf *copy, const shelf *s, size_t first_span, const sieve_query *queries,
                              int query_count, uint64_t *passed) {
    pthread_mutex_lock(&copy->turn);
    limbus_status status = catch_up(copy, s);
    if (!status)
        status = gpu_status(copy->module->sieve(copy->strips, first_span * SPAN_STRIPS,
                                                (copy->used - first_span) * SPAN_STRIPS, queries, query_count, passed));
    pthread_mutex_unlock(&copy->turn);
    return status;
}
