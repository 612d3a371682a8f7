/* The index's memory: eyes in numbered slots without gaps, their sketches, and a table from ids to slots.
 * It takes no lock. */
#pragma once

#include "gallery/search/sketch.h"

enum {
    SPAN_EYES = 2048, /* slots that are searched, skipped or sent to a GPU together; a whole number of strips */
    CHUNK_SPANS = 16, /* are allocated together, and never move */
    CHUNK_EYES = CHUNK_SPANS * SPAN_EYES,
    SPAN_SKETCH_BYTES = SPAN_EYES / 8 * SKETCH_BITS,
    MAX_SHELF_EYES = INT32_MAX,
};

typedef struct {
    uint8_t planes, flaw, side; /* as in the template */
    bool usable;                /* it may decide a comparison */
    iris_code code;
} stored_eye;

typedef struct {
    _Alignas(128) uint8_t sketches[SPAN_SKETCH_BYTES];
    int64_t highest_id; /* no id in the span is higher */
    uint64_t revision;  /* of the shelf, when the span last changed */
    int64_t ids[SPAN_EYES];
    stored_eye eyes[SPAN_EYES];
} shelf_span;

/* Start from a zeroed one with its row_bytes. */
typedef struct {
    int row_bytes; /* of a strip */
    size_t count;
    uint64_t revision;
    shelf_span **chunks;
    size_t chunk_count;
    uint32_t *table; /* open addressing: a slot plus 1, or 0 */
    size_t table_size;
} shelf;

void shelf_free(shelf *s);
/* Adds all or none. Each replaces any eye of its id. */
limbus_status shelf_add(shelf *s, const int64_t *ids, const stored_eye *eyes, size_t count);
bool shelf_remove(shelf *s, int64_t id);
/* NULL if there is none. */
const stored_eye *shelf_find(const shelf *s, int64_t id);

static inline size_t shelf_spans(const shelf *s) {
    return (s->count + SPAN_EYES - 1) / SPAN_EYES;
}

static inline shelf_span *span_at(const shelf *s, size_t span) {
    return &s->chunks[span / CHUNK_SPANS][span % CHUNK_SPANS];
}

static inline stored_eye *shelf_eye(const shelf *s, size_t slot) {
    return &span_at(s, slot / SPAN_EYES)->eyes[slot % SPAN_EYES];
}

static inline int64_t shelf_id(const shelf *s, size_t slot) {
    return span_at(s, slot / SPAN_EYES)->ids[slot % SPAN_EYES];
}

/* The strip that holds the slot's sketch. */
static inline uint8_t *shelf_strip(const shelf *s, size_t slot) {
    const size_t strip = slot % SPAN_EYES / (8 * (size_t)s->row_bytes);
    return span_at(s, slot / SPAN_EYES)->sketches + strip * SKETCH_BITS * s->row_bytes;
}
