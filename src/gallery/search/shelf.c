#include "gallery/search/shelf.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/random.h"
#include "base/status.h"

static const size_t CHUNK_BYTES = CHUNK_SPANS * sizeof(shelf_span), HUGE_PAGE = 2 << 20;

void shelf_free(shelf *s) {
    for (size_t i = 0; i < s->chunk_count; i++)
        munmap(s->chunks[i], CHUNK_BYTES);
    free((void *)s->chunks);
    free(s->table);
    *s = (shelf){0};
}

static size_t home_of(const shelf *s, int64_t id) {
    return random_bits(&(rng){(uint64_t)id}) & (s->table_size - 1);
}

static int64_t id_at(const shelf *s, size_t place) {
    return shelf_id(s, s->table[place] - 1);
}

/* The table's entry for the id, or the empty one that it would take. */
static size_t place_of(const shelf *s, int64_t id) {
    size_t place = home_of(s, id);
    while (s->table[place] && id_at(s, place) != id)
        place = (place + 1) & (s->table_size - 1);
    return place;
}

/* Moves back each later entry that the gap would cut off from its home. */
static void empty_place(shelf *s, size_t gap) {
    const size_t wrap = s->table_size - 1;
    for (size_t next = (gap + 1) & wrap; s->table[next]; next = (next + 1) & wrap)
        if (((next - home_of(s, id_at(s, next))) & wrap) >= ((next - gap) & wrap)) {
            s->table[gap] = s->table[next];
            gap = next;
        }
    s->table[gap] = 0;
}

static limbus_status grow_table(shelf *s, size_t count) {
    size_t size = s->table_size ? s->table_size : SPAN_EYES;
    while (size * 2 < count * 3)
        size *= 2;
    if (size == s->table_size)
        return LIMBUS_OK;
    uint32_t *table = calloc(size, sizeof *table);
    if (!table)
        return FAIL_PLAIN(LIMBUS_NO_MEMORY);
    free(s->table);
    s->table = table;
    s->table_size = size;
    for (size_t slot = 0; slot < s->count; slot++)
        table[place_of(s, shelf_id(s, slot))] = (uint32_t)slot + 1;
    return LIMBUS_OK;
}

static limbus_status add_chunk(shelf *s) {
    shelf_span **chunks = (shelf_span **)reallocarray((void *)s->chunks, s->chunk_count + 1, sizeof(shelf_span *));
    if (!chunks)
        return FAIL_PLAIN(LIMBUS_NO_MEMORY);
    s->chunks = chunks;
    uint8_t *memory = mmap(NULL, CHUNK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return FAIL_PLAIN(LIMBUS_NO_MEMORY);
    madvise(memory, CHUNK_BYTES, MADV_DONTDUMP);             /* a crash must leave no iris on the disk */
    const size_t plain = s->chunk_count ? 0 : 2 * HUGE_PAGE; /* a small gallery would waste most of a huge page */
    madvise(memory + plain, CHUNK_BYTES - plain, MADV_HUGEPAGE);
    chunks[s->chunk_count++] = (shelf_span *)memory;
    return LIMBUS_OK;
}

static void sketch_group_of(shelf *s, size_t slot) {
    const size_t first = slot / SKETCH_GROUP * SKETCH_GROUP;
    const iris_code *codes[SKETCH_GROUP] = {0};
    for (size_t i = 0; i < SKETCH_GROUP && first + i < s->count; i++)
        if (shelf_eye(s, first + i)->usable)
            codes[i] = &shelf_eye(s, first + i)->code;
    write_sketches(codes, shelf_strip(s, first) + first / 8 % s->row_bytes, s->row_bytes);
    span_at(s, first / SPAN_EYES)->revision = ++s->revision;
}

static void put(shelf *s, size_t slot, int64_t id, const stored_eye *eye) {
    shelf_span *span = span_at(s, slot / SPAN_EYES);
    span->highest_id = id > span->highest_id ? id : span->highest_id;
    s->table[place_of(s, id)] = (uint32_t)slot + 1;
    span->ids[slot % SPAN_EYES] = id;
    *shelf_eye(s, slot) = *eye;
}

limbus_status shelf_add(shelf *s, const int64_t *ids, const stored_eye *eyes, size_t count) {
    if (count > MAX_SHELF_EYES - s->count)
        return FAIL(LIMBUS_TOO_LARGE, "one process can search at most %d samples", MAX_SHELF_EYES);
    TRY(grow_table(s, s->count + count));
    while (s->chunk_count * CHUNK_EYES < s->count + count)
        TRY(add_chunk(s));
    size_t last = 0;
    for (size_t i = 0; i < count; i++) {
        const uint32_t known = s->table[place_of(s, ids[i])];
        const size_t slot = known ? known - 1 : s->count;
        if (i > 0 && slot / SKETCH_GROUP != last / SKETCH_GROUP)
            sketch_group_of(s, last);
        put(s, slot, ids[i], &eyes[i]);
        s->count += !known;
        last = slot;
    }
    if (count > 0)
        sketch_group_of(s, last);
    return LIMBUS_OK;
}

const stored_eye *shelf_find(const shelf *s, int64_t id) {
    const uint32_t known = s->count ? s->table[place_of(s, id)] : 0;
    return known ? shelf_eye(s, known - 1) : NULL;
}

bool shelf_remove(shelf *s, int64_t id) {
    if (!shelf_find(s, id))
        return false;
    const size_t place = place_of(s, id), slot = s->table[place] - 1, last = --s->count;
    empty_place(s, place);
    if (slot != last)
        put(s, slot, shelf_id(s, last), shelf_eye(s, last));
    explicit_bzero(shelf_eye(s, last), sizeof(stored_eye));
    sketch_group_of(s, slot);
    sketch_group_of(s, last);
    return true;
}
