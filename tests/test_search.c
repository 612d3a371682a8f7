/* The index and its staged search, on made-up eyes. */
#include "search_cases.h"

#include "iris/engine.h"
#include "iris/rates.h"

static search_index *index_of(int eyes) {
    search_index *index;
    assert_ok(index_open(engine, &index));
    add_made_up(index, 0, eyes);
    return index;
}

static search_hits searched(search_index *index, const limbus_template *probes, size_t count, float limit) {
    search_hits found;
    assert_ok(index_search(index, probes, count, limit, &found));
    return found;
}

/* The id of the one eye that matches, or -1. */
static int64_t found_by(search_index *index, uint64_t eye) {
    limbus_template probe;
    make_up_template(engine, eye, 1, &probe);
    const search_hits found = searched(index, &probe, 1, 0.41f);
    const int64_t id = found.count == 0 ? -1 : found.count == 1 ? found.hits[0].id : -2;
    free(found.hits);
    return id;
}

TEST(every_instruction_set_passes_the_same_eyes) {
    for (instruction_set isa = 0; isa < ISA_COUNT && isa_runs_here(isa); isa++) {
        limbus_engine other = *engine;
        other.isa = isa;
        search_index *index;
        assert_ok(index_open(&other, &index));
        assert_sieves_as_the_default(index, isa == ISA_SCALAR ? 300 : 1100, 9);
    }
}

/* A stand-in for the GPU, which runs each of its threads in turn. */
typedef uint32_t lanes;
typedef void fetcher;
enum { ROW_BYTES = GPU_ROW_BYTES };
#define LANE_FUNCTION static inline
#define LANE_UNROLLED
#define fetch_more(ahead) (void)(ahead)
#define keep_in_step()

static lanes add_three(lanes *sum, lanes a, lanes b) {
    const lanes carry = (a & b) | ((a | b) & *sum);
    *sum ^= a ^ b;
    return carry;
}

#include "gallery/search/sieve_lanes.h"

static gpu_error open_strips(size_t capacity, gpu_strips **strips) {
    *strips = calloc(capacity, GPU_STRIP_BYTES);
    return NULL;
}

static void close_strips(gpu_strips *strips) {
    free(strips);
}

static gpu_error store_strips(gpu_strips *strips, size_t first, size_t count, const uint8_t *from) {
    memcpy((uint8_t *)strips + first * GPU_STRIP_BYTES, from, count * GPU_STRIP_BYTES);
    return NULL;
}

static gpu_error sieve_strips(gpu_strips *strips, size_t first, size_t count, const sieve_query *queries,
                              int query_count, uint64_t *passed) {
    for (size_t row = 0; row < query_count * count; row++)
        for (size_t at = 0; at < ROW_BYTES; at += sizeof(lanes)) {
            const uint8_t *strip = (uint8_t *)strips + (first + row % count) * GPU_STRIP_BYTES;
            const lanes word = sieve_strip(&queries[row / count], strip + at, NULL);
            memcpy((uint8_t *)passed + row * ROW_BYTES + at, &word, sizeof word);
        }
    return NULL;
}

TEST(a_gpus_copy_follows_the_index) {
    static const gpu_search_module STAND_IN = {NULL, open_strips, close_strips, store_strips, sieve_strips};
    search_index *index;
    assert_ok(index_open_on(engine, &STAND_IN, &index));
    assert_sieves_as_the_default(index, 4150, 3); /* the removals empty a span */
}

TEST(the_staged_search_finds_what_comparing_everything_does) {
    enum { EYES = 200, PROBES = 40 };
    static limbus_template probes[PROBES];
    search_index *index = index_of(EYES);
    for (int i = 0; i < PROBES; i++)
        make_up_template(engine, (uint64_t)i * 10, 1, &probes[i]);
    const search_hits staged = searched(index, probes, PROBES, DEFAULT_THRESHOLD);
    search_hits all = searched(index, probes, PROBES, 0.5f);
    assert_int_equal(all.count, EYES * PROBES);
    assert_int_equal(staged.count, EYES / 10);
    assert_true(staged.compared < all.compared / 30);

    limbus_template stored;
    limbus_comparison c;
    assert_true(index_get(index, staged.hits[3].id, &stored));
    assert_ok(limbus_compare(engine, &probes[3], &stored, &c));
    assert_true(c.distance == staged.hits[3].distance && c.rotation_deg == staged.hits[3].rotation_deg);
    const size_t pairs = all.count;
    all.count = 0;
    for (size_t i = 0; i < pairs; i++)
        if (all.hits[i].distance <= DEFAULT_THRESHOLD)
            all.hits[all.count++] = all.hits[i];
    assert_same_hits(staged, all);
    index_close(index);
}

static limbus_template changed(uint64_t eye, int capture, int turn, int first_usable, int usable) {
    limbus_template sealed;
    template_fields from, to;
    make_up_template(engine, eye, capture, &sealed);
    assert_ok(template_open(&sealed, &from));
    to = from;
    for (int column = 0; column < CODE_COLUMNS; column++) {
        const int i = word_of_column(column), j = word_of_column((column + turn + CODE_COLUMNS) % CODE_COLUMNS);
        to.code.mask[j] = (column - first_usable + CODE_COLUMNS) % CODE_COLUMNS < usable ? from.code.mask[i] : 0;
        for (int p = 0; p < CODE_PLANES; p++)
            to.code.planes[p][j] = from.code.planes[p][i];
    }
    template_seal(&to, &sealed);
    return sealed;
}

TEST(any_turn_and_any_half_of_an_iris_is_found) {
    search_index *index = index_of(1);
    int matches = 0;
    for (int eye = 0; eye < 340; eye++) {
        const bool turned = eye % 2;
        const limbus_template whole = changed(eye, !turned, 0, 0, CODE_COLUMNS);
        const limbus_template part = changed(eye, 0, turned ? eye % SHIFTS - MAX_SHIFT : 0, eye * 7 % CODE_COLUMNS, 64);
        const limbus_template *probe = eye % 4 < 2 ? &whole : &part, *stored = eye % 4 < 2 ? &part : &whole;
        limbus_comparison c;
        assert_ok(limbus_compare(engine, probe, stored, &c));
        assert_ok(index_add(index, &(int64_t){0}, stored, 1));
        const search_hits found = searched(index, probe, 1, engine->threshold);
        assert_int_equal(found.count, c.decision == LIMBUS_MATCH);
        matches += (int)found.count;
        free(found.hits);
    }
    assert_in_range(matches, 250, 339); /* some halves are too little */
    index_close(index);
}

TEST(white_codes_are_found_too) {
    search_index *index = index_of(1);
    int matches = 0, found = 0;
    for (uint64_t eye = 0; eye < 400; eye++) {
        rng random = random_stream(eye, 0);
        template_fields a = {.planes = CODE_PLANES, .encoder_id = engine->encoder_id}, b;
        memset(a.code.mask, 0xff, sizeof a.code.mask);
        b = a;
        const float flipped = uniform(&random, 0.38f, 0.45f);
        for (int i = 0; i < CODE_PLANES * CODE_COLUMNS; i++) {
            uint16_t word = a.code.planes[i % CODE_PLANES][i / CODE_PLANES] = (uint16_t)random_bits(&random);
            for (int row = 0; row < CODE_ROWS; row++)
                word ^= (uint16_t)(chance(&random, flipped) << row);
            b.code.planes[i % CODE_PLANES][i / CODE_PLANES] = word;
        }
        limbus_template probe, stored;
        limbus_comparison c;
        template_seal(&a, &probe);
        template_seal(&b, &stored);
        assert_ok(limbus_compare(engine, &probe, &stored, &c));
        assert_ok(index_add(index, &(int64_t){0}, &stored, 1));
        const float limit = eye % 2 ? DEFAULT_THRESHOLD : 0.386f;
        const search_hits hits = searched(index, &probe, 1, limit);
        matches += c.distance <= limit;
        found += (int)hits.count;
        free(hits.hits);
    }
    assert_in_range(matches, 150, 350);
    assert_in_range(found, matches * 98 / 100, matches);
    index_close(index);
}

TEST(ids_follow_any_additions_and_removals) {
    enum { IDS = 1300 };
    static uint64_t eye_of[IDS]; /* 0 for none */
    search_index *index = index_of(IDS);
    size_t count = IDS - 1;
    assert_true(index_remove(index, 0));
    for (int id = 0; id < IDS; id++)
        eye_of[id] = id;
    rng random = random_stream(1, 0);
    for (uint64_t step = 0; step < 800; step++) {
        const int64_t id = random_below(&random, IDS);
        limbus_template code, stored;
        make_up_template(engine, eye_of[id], 0, &code);
        assert_int_equal(index_get(index, id, &stored), eye_of[id] != 0);
        if (eye_of[id])
            assert_memory_equal(&stored, &code, sizeof code);
        const uint64_t before = eye_of[id];
        if (chance(&random, 0.6f)) {
            assert_int_equal(index_remove(index, id), before != 0);
            eye_of[id] = 0;
        } else {
            make_up_template(engine, eye_of[id] = IDS + step, 0, &code);
            assert_ok(index_add(index, &id, &code, 1));
        }
        count += (eye_of[id] != 0) - (before != 0);
        if (step % 40 == 0)
            assert_int_equal(found_by(index, before), -1);
    }
    assert_int_equal(index_count(index), count);
    for (int id = 0; id < IDS; id += 5)
        assert_int_equal(found_by(index, eye_of[id]), eye_of[id] ? id : -1);
    index_close(index);
}

TEST(threads_add_remove_and_search_at_once) {
    enum { EYES = 34000, AT_ONCE = 1000 }; /* more than is allocated at once */
    static limbus_template filler[AT_ONCE];
    for (int i = 0; i < AT_ONCE; i++)
        filler[i] = first_capture(0);
    search_index *index;
    assert_ok(index_open(engine, &index));
    int wrong = 0;
#pragma omp parallel for num_threads(4) reduction(+ : wrong)
    for (int first = 0; first < EYES; first += AT_ONCE) {
        int64_t ids[AT_ONCE];
        for (int i = 0; i < AT_ONCE; i++)
            ids[i] = first + i;
        limbus_template own;
        make_up_template(engine, ids[1], 0, &own);
        wrong += index_add(index, ids, filler, AT_ONCE) || index_add(index, &ids[1], &own, 1);
        wrong += !index_remove(index, first) + (found_by(index, ids[1]) != ids[1]);
    }
    assert_int_equal(wrong, 0);
    assert_int_equal(index_count(index), EYES - EYES / AT_ONCE);
    index_close(index);
}

static bool note_progress(void *context, size_t done, size_t total) {
    *(size_t *)context = total - done;
    return true;
}

TEST(each_pair_is_found_once) {
    enum { EYES = 600 };
    search_index *index = index_of(EYES);
    const int64_t ids[] = {5000, -7, 6000}, expected[][2] = {{-7, 599}, {3, 5000}, {3, 6000}, {5000, 6000}};
    const limbus_template copies[] = {changed(3, 0, 2, 0, 128), changed(599, 1, 0, 0, 128), changed(3, 1, 0, 0, 128)};
    assert_ok(index_add(index, ids, copies, 3));
    search_hits found;
    size_t left = 1;
    assert_ok(index_pairs(index, 0.4f, note_progress, &left, &found));
    assert_int_equal(left, 0);
    assert_int_equal(found.count, 4);
    for (int i = 0; i < 4; i++)
        assert_true(found.hits[i].probe == expected[i][0] && found.hits[i].id == expected[i][1]);
    free(found.hits);
    index_close(index);
}

TEST(bad_templates_are_refused_and_flawed_ones_never_match) {
    search_index *index = index_of(3);
    limbus_template codes[2] = {changed(7, 0, 0, 0, 128), changed(1, 0, 0, 0, 128)};
    const int64_t ids[] = {7, 8};
    template_fields fields;
    assert_ok(template_open(&codes[1], &fields));
    search_hits found;
    codes[1].bytes[100] ^= 1;
    assert_int_equal(index_add(index, ids, codes, 2), LIMBUS_BAD_TEMPLATE);
    assert_int_equal(index_search(index, codes, 2, 0.4f, &found), LIMBUS_BAD_TEMPLATE);
    fields.encoder_id++;
    template_seal(&fields, &codes[1]);
    assert_int_equal(index_add(index, ids, codes, 2), LIMBUS_OTHER_ENCODER);
    assert_int_equal(index_count(index), 3);

    fields.encoder_id--;
    fields.flaw = LIMBUS_NO_TEXTURE;
    template_seal(&fields, &codes[1]);
    assert_ok(index_add(index, ids, codes, 2));
    assert_int_equal(found_by(index, 1), 1);
    assert_int_equal(searched(index, &codes[1], 1, 0.5f).count, 0);
    index_close(index);
}

TEST(the_threshold_holds_the_rate_as_a_gallery_grows) {
    assert_near(false_match_rate(DEFAULT_THRESHOLD), 1e-6, 1e-12);
    assert_near(false_match_rate(0.5f), 1, 0);
    assert_near(threshold_for_search(1, 1e-4), DEFAULT_THRESHOLD, 0);
    for (int digits = 3; digits <= 9; digits++)
        assert_near(pow(10, digits) * false_match_rate(threshold_for_search(pow(10, digits), 1e-4)), 1e-4, 1e-7);
    assert_true(rate_is_extrapolated(1e-6) && !rate_is_extrapolated(1e-4));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_instruction_set_passes_the_same_eyes),
        cmocka_unit_test(a_gpus_copy_follows_the_index),
        cmocka_unit_test(the_staged_search_finds_what_comparing_everything_does),
        cmocka_unit_test(any_turn_and_any_half_of_an_iris_is_found),
        cmocka_unit_test(white_codes_are_found_too),
        cmocka_unit_test(ids_follow_any_additions_and_removals),
        cmocka_unit_test(threads_add_remove_and_search_at_once),
        cmocka_unit_test(each_pair_is_found_once),
        cmocka_unit_test(bad_templates_are_refused_and_flawed_ones_never_match),
        cmocka_unit_test(the_threshold_holds_the_rate_as_a_gallery_grows),
    };
    return cmocka_run_group_tests(tests, open_library, close_library);
}
