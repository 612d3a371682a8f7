/* A check that two ways of sieving pass the very same eyes, while a gallery grows and shrinks. */
#pragma once

#include "support.h"

#include "gallery/search/index.h"
#include "synth/codes.h"

/* Under the sanitizers, making an eye up takes a millisecond. */
static inline limbus_template first_capture(int64_t eye) {
    static limbus_template made[4200];
    limbus_template other, *code = eye < COUNT(made) ? &made[eye] : &other;
    if (code == &other || !code->bytes[0])
        make_up_template(engine, eye, 0, code);
    return *code;
}

static inline void add_made_up(search_index *index, int64_t first, int count) {
    limbus_template *templates = malloc(count * sizeof *templates);
    int64_t *ids = malloc(count * sizeof *ids);
    for (int i = 0; i < count; i++)
        templates[i] = first_capture(ids[i] = first + i);
    assert_ok(index_add(index, ids, templates, count));
    free(templates);
    free(ids);
}

static inline void assert_same_hits(search_hits a, search_hits b) {
    assert_int_equal(a.count, b.count);
    for (size_t i = 0; i < a.count; i++) {
        assert_true(a.hits[i].probe == b.hits[i].probe && a.hits[i].id == b.hits[i].id);
        assert_near(a.hits[i].distance, b.hits[i].distance, 0);
    }
    free(a.hits);
    free(b.hits);
}

/* The limit is loose, so that many eyes pass or fail narrowly. */
static inline void assert_same_search(search_index *indexes[2], int eyes, int probe_count, int64_t above) {
    enum { MOST_PROBES = 40 };
    static limbus_template probes[MOST_PROBES];
    int64_t aboves[MOST_PROBES];
    for (int i = 0; i < probe_count; i++) {
        make_up_template(engine, eyes - 1 - i * 7 % eyes, 1, &probes[i]);
        aboves[i] = above;
    }
    search_hits found[2];
    for (int i = 0; i < 2; i++)
        assert_ok(index_search_above(indexes[i], probes, aboves, probe_count, 0.44f, &found[i]));
    assert_true(found[0].count >= (size_t)probe_count && found[0].compared > found[0].count);
    assert_int_equal(found[0].compared, found[1].compared);
    assert_same_hits(found[0], found[1]);
}

/* Takes over the index. */
static inline void assert_sieves_as_the_default(search_index *other, int eyes, int probe_count) {
    search_index *indexes[2] = {NULL, other};
    assert_ok(index_open_on(engine, NULL, &indexes[0]));
    for (int i = 0; i < 2; i++)
        add_made_up(indexes[i], 0, eyes / 3);
    assert_same_search(indexes, eyes / 3, 1, -1);
    for (int i = 0; i < 2; i++)
        add_made_up(indexes[i], eyes / 3, eyes - eyes / 3);
    assert_same_search(indexes, eyes, probe_count, -1);
    assert_same_search(indexes, eyes, 3, eyes / 2);
    for (int i = 0; i < 2; i++)
        for (int id = 0; id < 60; id++)
            assert_true(index_remove(indexes[i], id));
    assert_same_search(indexes, eyes, 2, -1);
    index_close(indexes[0]);
    index_close(indexes[1]);
}
