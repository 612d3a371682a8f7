/* Every kernel, on every instruction set that this processor has, against its scalar variant on odd sizes.
 * `test_kernels --time` prints how long each variant takes on the same trials instead. */
#include "support.h"

#include "base/clock.h"
#include "base/memory.h"
#include "iris/cpu/tally.h"
#include "nn/plan.h"
#include "random_graphs.h"

/* What one variant made of one random trial. */
typedef struct {
    float *values;
    size_t count;
    double seconds;
} outcome;

typedef struct kernel {
    const char *name;
    outcome (*attempt)(const struct kernel *k, rng r, instruction_set isa);
    int trials;
    float tolerance;
    nn_op op; /* of the int8 step on trial */
} kernel;

static outcome attempt_product(const kernel *k, rng r, instruction_set isa) {
    (void)k;
    nn_product p = {.a_row = 40, .a_column = 3, .a_run = 31};
    p.channels = 1 + random_below(&r, 70);
    p.rows = 1 + random_below(&r, 5);
    p.columns = 1 + random_below(&r, 11);
    p.runs = 1 + random_below(&r, 3);
    p.steps = 1 + random_below(&r, 9);
    p.a_step = 1 + random_below(&r, 3);
    p.relu = chance(&r, 0.5f);
    p.out_column = p.channels + random_below(&r, 2); /* the gap must stay untouched */
    p.out_row = p.columns * p.out_column;
    const size_t size = p.rows * p.out_row;
    float *a = random_floats(400, 1), *b = random_floats(p.runs * p.steps * p.channels, 2);
    float *bias = random_floats(p.channels, 3), *addend = random_floats(size, 4);
    p.a = a, p.b = b, p.out = floats_new(size);
    p.bias = chance(&r, 0.7f) ? bias : NULL;
    p.addend = chance(&r, 0.4f) ? addend : NULL;
    const double start = seconds_now();
    nn_product_for(isa)(&p);
    const outcome result = {p.out, size + VECTOR_FLOATS, seconds_now() - start};
    free(a), free(b), free(bias), free(addend);
    return result;
}

/* The arena starts as other rubbish for each variant, which must not show in the result. */
static outcome attempt_int8(const kernel *k, rng r, instruction_set isa) {
    nn_graph graph = random_graph_around(k->op, &r);
    nn_plan plan;
    assert_ok(nn_plan_make_int8(&graph, isa, &plan));
    assert_non_null(plan.int8);
    float *arena = floats_new(plan.arena_floats);
    memset(arena, (int[]){0xFF, 0x7E, 0xC9, 0x00}[isa], plan.arena_floats * sizeof(float));
    fill_exactly(arena, nn_size(plan.input), &r);
    outcome result = {floats_new(nn_size(plan.output)), nn_size(plan.output), -seconds_now()};
    const float *output = nn_plan_run(&plan, arena);
    result.seconds += seconds_now();
    memcpy(result.values, output, result.count * sizeof(float));
    free(arena);
    nn_plan_free(&plan);
    nn_graph_free(&graph);
    return result;
}

static outcome attempt_tally(const kernel *k, rng r, instruction_set isa) {
    (void)k;
    iris_code codes[2];
    for (size_t i = 0; i < sizeof codes; i++)
        ((uint8_t *)codes)[i] = (uint8_t)random_bits(&r);
    tally counts;
    int16_t numbers[sizeof counts / sizeof(int16_t)];
    outcome result = {floats_new(COUNT(numbers)), COUNT(numbers), -seconds_now()};
    tally_for(isa)(&codes[0], &codes[1], &counts);
    result.seconds += seconds_now();
    memcpy(numbers, &counts, sizeof counts);
    for (size_t i = 0; i < result.count; i++)
        result.values[i] = numbers[i];
    return result;
}

static const kernel KERNELS[] = {
    {"float product", attempt_product, 60, 1e-4f, NN_INPUT},
    {"int8 convolution", attempt_int8, 80, 0, NN_CONV},
    {"int8 transposed convolution", attempt_int8, 20, 0, NN_CONV_TRANSPOSE},
    {"int8 batch norm", attempt_int8, 12, 0, NN_BATCH_NORM},
    {"int8 upsampling", attempt_int8, 12, 0, NN_UPSAMPLE},
    {"int8 max pool", attempt_int8, 20, 0, NN_MAX_POOL},
    {"int8 average pool", attempt_int8, 20, 0, NN_AVERAGE_POOL},
    {"int8 pixel shuffle", attempt_int8, 20, 0, NN_PIXEL_SHUFFLE},
    {"Hamming tally", attempt_tally, 3, 0, NN_INPUT},
};

static void every_variant_agrees_with_the_scalar_one(void **state) {
    const kernel *k = *state;
    for (int trial = 0; trial < k->trials; trial++) {
        const outcome expected = k->attempt(k, random_stream(1, trial), ISA_SCALAR);
        for (instruction_set isa = ISA_VECTOR; isa < ISA_COUNT && isa_runs_here(isa); isa++) {
            const outcome actual = k->attempt(k, random_stream(1, trial), isa);
            for (size_t i = 0; i < expected.count; i++)
                if (!(fabsf(actual.values[i] - expected.values[i]) <= k->tolerance))
                    fail_msg("trial %d, %s: value %zu is %g, not %g", trial, isa_name(isa), i, actual.values[i],
                             expected.values[i]);
            free(actual.values);
        }
        free(expected.values);
    }
}

/* For each trial, the best of a few attempts. */
static double mean_seconds(const kernel *k, instruction_set isa) {
    double sum = 0;
    for (int trial = 0; trial < k->trials; trial++) {
        double best = INFINITY;
        for (int attempt = 0; attempt < 5; attempt++) {
            const outcome result = k->attempt(k, random_stream(1, trial), isa);
            best = fmin(best, result.seconds);
            free(result.values);
        }
        sum += best;
    }
    return sum / k->trials;
}

int main(int argc, char **argv) {
    if (argc == 2 && strcmp(argv[1], "--time") == 0) {
        for (const kernel *k = KERNELS; k < KERNELS + COUNT(KERNELS); k++) {
            printf("%-28s", k->name);
            for (instruction_set isa = ISA_SCALAR; isa < ISA_COUNT && isa_runs_here(isa); isa++)
                printf("  %s %7.1f us", isa_name(isa), 1e6 * mean_seconds(k, isa));
            printf("\n");
        }
        return 0;
    }
    struct CMUnitTest tests[COUNT(KERNELS)];
    for (int i = 0; i < COUNT(KERNELS); i++)
        tests[i] = (struct CMUnitTest){.name = KERNELS[i].name,
                                       .test_func = every_variant_agrees_with_the_scalar_one,
                                       .initial_state = (void *)&KERNELS[i]};
    printf("The best instruction set here is %s\n", isa_name(isa_best()));
    return cmocka_run_group_tests(tests, NULL, NULL);
}
