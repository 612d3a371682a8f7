/* The Hamming kernels, the elastic matcher and the template format, on made-up codes. */
#include "support.h"

#include "iris/cpu/tally.h"

/* Bits repeat over `run` columns, as they do in a blurred image. */
static template_fields random_fields(uint64_t seed, int run) {
    template_fields fields = {.planes = CODE_PLANES, .encoder_id = 1};
    for (int column = 0; column < CODE_COLUMNS; column++) {
        rng r = random_stream(seed, column / run);
        fields.code.mask[word_of_column(column)] = 0xffff;
        for (int p = 0; p < CODE_PLANES; p++)
            fields.code.planes[p][word_of_column(column)] = (uint16_t)random_bits(&r);
    }
    return fields;
}

static void keep_columns(template_fields *fields, int first, int end) {
    for (int column = 0; column < CODE_COLUMNS; column++)
        if (column < first || column >= end)
            fields->code.mask[word_of_column(column)] = 0;
}

static limbus_comparison compared(template_fields a, template_fields b) {
    limbus_template first, second;
    limbus_comparison c;
    template_seal(&a, &first);
    template_seal(&b, &second);
    assert_ok(limbus_compare(engine, &first, &second, &c));
    return c;
}

TEST(every_tally_kernel_agrees_with_the_scalar_one) {
    for (uint64_t seed = 0; seed < 6; seed++) {
        template_fields a = random_fields(seed, 1), b = random_fields(seed + 100, 1);
        for (int i = 0; i < CODE_COLUMNS; i++)
            for (int p = 0; p < CODE_PLANES; p++)
                if (seed == 0) /* the largest counts there can be */
                    a.code.planes[p][i] = 0, b.code.planes[p][i] = 0xffff;
        if (seed > 0) {
            memcpy(a.code.mask, random_fields(seed + 200, 1).code.planes[0], sizeof a.code.mask);
            memcpy(b.code.mask, random_fields(seed + 300, 1).code.planes[0], sizeof b.code.mask);
        }
        tally expected, actual;
        tally_scalar(&a.code, &b.code, &expected);
        for (instruction_set isa = ISA_VECTOR; isa < ISA_COUNT && isa_runs_here(isa); isa++) {
            tally_for(isa)(&a.code, &b.code, &actual);
            assert_memory_equal(&actual, &expected, sizeof expected);
        }
    }
}

TEST(a_turned_and_bent_code_matches_and_its_rotation_is_told) {
    const template_fields a = random_fields(1, 1);
    for (int turn = -7; turn <= 7; turn++) {
        template_fields b = a;
        for (int column = 0; column < CODE_COLUMNS; column++) {
            const int lift = (int[]){0, 1, 2, 2, 1, 0, 0, 0}[column / SECTOR_COLUMNS];
            const int to = word_of_column((column + turn + CODE_COLUMNS) % CODE_COLUMNS);
            for (int p = 0; p < CODE_PLANES; p++)
                b.code.planes[p][to] = (uint16_t)(a.code.planes[p][word_of_column(column)] << lift);
        }
        const limbus_comparison c = compared(a, b);
        assert_int_equal(c.decision, LIMBUS_MATCH);
        assert_near(c.distance, 0, 0.05);
        assert_near(c.rotation_deg, turn * 360.0 / CODE_COLUMNS, 0.01);
    }
}

TEST(strangers_score_alike_whatever_the_overlap_and_the_blur) {
    enum { PAIRS = 150 };
    double means[3] = {0};
    for (int kind = 0; kind < 3; kind++)
        for (uint64_t seed = 0; seed < PAIRS; seed++) {
            template_fields a = random_fields(2 * seed, kind == 2 ? 8 : 4),
                            b = random_fields(2 * seed + 1, kind == 2 ? 8 : 4);
            if (kind == 1)
                keep_columns(&a, 0, 48);
            const limbus_comparison c = compared(a, b);
            assert_int_equal(c.decision, LIMBUS_NO_MATCH);
            means[kind] += c.distance / PAIRS;
        }
    const double margin = means[0] - limbus_default_settings().threshold;
    assert_near(means[1], means[0], 0.15 * margin);
    assert_near(means[2], means[0], 0.15 * margin);
}

TEST(too_little_iris_never_matches_even_itself) {
    template_fields a = random_fields(1, 1), b = a;
    keep_columns(&a, 0, 70);
    keep_columns(&b, 60, 128);
    assert_int_equal(compared(a, b).decision, LIMBUS_UNDECIDED);
    assert_int_equal(compared(a, b).reason, LIMBUS_LITTLE_OVERLAP);
    keep_columns(&a, 0, 0);
    assert_int_equal(compared(a, a).decision, LIMBUS_UNDECIDED);
    assert_int_equal(compared(a, a).reason, LIMBUS_IRIS_HIDDEN);
    assert_near(compared(a, a).distance, 0.5, 0);
}

TEST(a_constant_code_does_not_match_itself) {
    template_fields a = random_fields(1, CODE_COLUMNS);
    assert_int_not_equal(compared(a, a).decision, LIMBUS_MATCH);
}

/* Flips a share of the bits. */
static template_fields worn(template_fields fields, float share, uint64_t seed) {
    rng r = random_stream(seed, 0);
    for (int i = 0; i < CODE_PLANES * CODE_COLUMNS * CODE_ROWS; i++)
        fields.code.planes[i % CODE_PLANES][i / CODE_PLANES / CODE_ROWS] ^=
            (uint16_t)(chance(&r, share) << i / CODE_PLANES % CODE_ROWS);
    return fields;
}

static limbus_sample face_of(template_fields right, template_fields left) {
    limbus_sample sample = {.count = 2};
    right.side = LIMBUS_RIGHT, left.side = LIMBUS_LEFT;
    template_seal(&right, &sample.eyes[0]);
    template_seal(&left, &sample.eyes[1]);
    return sample;
}

static limbus_comparison fused(limbus_sample a, limbus_sample b) {
    limbus_comparison c;
    assert_ok(limbus_compare_samples(engine, &a, &b, &c));
    return c;
}

TEST(two_eyes_add_their_evidence_and_one_good_eye_is_enough) {
    const template_fields right = random_fields(1, 1), left = random_fields(2, 1), other = random_fields(3, 1);
    const template_fields faint_right = worn(right, 0.42f, 1), faint_left = worn(left, 0.42f, 2);
    const limbus_sample enrolled = face_of(right, left);
    const float alone = min_float(compared(right, faint_right).distance, compared(left, faint_left).distance);
    assert_true(fused(enrolled, face_of(faint_right, faint_left)).distance < alone - 0.015f);
    assert_int_equal(fused(enrolled, face_of(other, worn(left, 0.3f, 3))).decision, LIMBUS_MATCH);
    assert_int_equal(fused(enrolled, face_of(left, right)).decision, LIMBUS_NO_MATCH);

    limbus_sample single = face_of(left, left); /* a lone eye's side is not trusted */
    single.count = 1;
    assert_int_equal(fused(enrolled, single).decision, LIMBUS_MATCH);
    template_fields hidden = right;
    keep_columns(&hidden, 0, 20);
    assert_int_equal(fused(enrolled, face_of(hidden, other)).decision, LIMBUS_NO_MATCH);
    assert_int_equal(fused(enrolled, face_of(hidden, hidden)).decision, LIMBUS_UNDECIDED);
}

TEST(damage_and_other_encoders_are_refused) {
    template_fields fields = random_fields(1, 1);
    limbus_template good, other;
    limbus_comparison c;
    template_seal(&fields, &good);
    for (int i = 0; i < LIMBUS_TEMPLATE_BYTES; i++) {
        other = good;
        other.bytes[i] ^= (uint8_t)(1 << i % 8);
        assert_int_equal(limbus_compare(engine, &good, &other, &c), LIMBUS_BAD_TEMPLATE);
        assert_int_equal(c.decision, LIMBUS_UNDECIDED);
    }
    assert_int_equal(limbus_template_check(&(limbus_template){0}), LIMBUS_BAD_TEMPLATE);
    fields.encoder_id++;
    template_seal(&fields, &other);
    assert_int_equal(limbus_compare(engine, &good, &other, &c), LIMBUS_OTHER_ENCODER);
    assert_int_equal(c.decision, LIMBUS_UNDECIDED);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_tally_kernel_agrees_with_the_scalar_one),
        cmocka_unit_test(a_turned_and_bent_code_matches_and_its_rotation_is_told),
        cmocka_unit_test(strangers_score_alike_whatever_the_overlap_and_the_blur),
        cmocka_unit_test(too_little_iris_never_matches_even_itself),
        cmocka_unit_test(a_constant_code_does_not_match_itself),
        cmocka_unit_test(two_eyes_add_their_evidence_and_one_good_eye_is_enough),
        cmocka_unit_test(damage_and_other_encoders_are_refused),
    };
    return cmocka_run_group_tests(tests, open_library, close_library);
}
