#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/status.h"
#include "cli/bench_batch.h"
#include "cli/bench_search.h"
#include "cli/common/inputs.h"
#include "iris/engine.h"
#include "synth/film.h"

enum { RENDERED_EYES = 16, MAX_IMAGES = 64, MAX_RUNS = 2001, TIMED_COMPARISONS = 1000 };
enum { MOST_GALLERY_EYES = 1000000000 };

static const double SECONDS_PER_FIGURE = 0.4;

typedef struct {
    inputs in;
    limbus_engine *engine;
    limbus_workspace *workspace;
    limbus_image images[MAX_IMAGES];
    limbus_image face;
    limbus_sample samples[MAX_IMAGES], of_face;
    int count;
    search_figures search;
    model_role role;
    float network_input[SHEET_ROWS * ENCODER_COLUMNS]; /* the largest of the four */
} bench;

static const struct argp_option OPTIONS[] = {
    {"gallery-eyes", 'g', "N", 0, "Made-up eyes to search, at 3 KB of memory each (default 100000)", 0},
    {"probes", 'p', "N", 0, "Probes in a batch (default 32; on a GPU, 1024)", 0},
    {0},
};

static error_t parse_option(int key, char *text, struct argp_state *state) {
    bench *b = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &b->in;
    else if (key == 'g')
        b->search.eyes = parse_integer(state, text, 1, MOST_GALLERY_EYES);
    else if (key == 'p')
        b->search.probes = parse_integer(state, text, 1, MAX_BENCH_PROBES);
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static int by_value(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median_seconds(bench *b, void (*run)(bench *, int index)) {
    double times[MAX_RUNS];
    int runs = 0;
    for (const double end = seconds_now() + SECONDS_PER_FIGURE; runs < MAX_RUNS && (runs < 3 || seconds_now() < end);) {
        const double start = seconds_now();
        run(b, runs % b->count);
        times[runs++] = seconds_now() - start;
    }
    qsort(times, runs, sizeof *times, by_value);
    return times[runs / 2];
}

static void run_template(bench *b, int index) {
    limbus_make_sample(b->workspace, &b->images[index], &b->samples[index]);
}

static void run_finder(bench *b, int index) {
    (void)index;
    limbus_find_eyes(b->workspace, &b->face, &(limbus_eyes){0});
}

static void run_face(bench *b, int index) {
    (void)index;
    limbus_make_sample(b->workspace, &b->face, &b->of_face);
}

static void run_network(bench *b, int index) {
    (void)index;
    const nn_plan *plan = &b->engine->plans[b->role];
    memcpy(b->workspace->arena, b->network_input, nn_size(plan->input) * sizeof(float)); /* a run overwrites it */
    nn_plan_run(plan, b->workspace->arena);
}

static void run_comparisons(bench *b, int index) {
    for (int i = 0; i < TIMED_COMPARISONS; i++)
        limbus_compare(b->engine, &b->samples[index].eyes[0], b->samples[i % b->count].eyes, &(limbus_comparison){0});
}

static limbus_status render_images(bench *b) {
    canvas c;
    limbus_status status = canvas_new(640, 480, &c);
    for (; !status && b->count < RENDERED_EYES; b->count++) {
        rng random = random_stream(1, b->count);
        compose_capture(&c, (eye_scene){.identity = random_bits(&random)}, 110, &random);
        status = image_new(c.width, c.height, &b->images[b->count]);
        if (!status)
            canvas_export(&c, c.grey, &b->images[b->count]);
    }
    canvas_free(&c);
    return status;
}

static limbus_status render_frame(bench *b) {
    film f;
    limbus_status status = film_open((film_script){.width = 1920, .height = 1080, .frames = 100, .person = 1}, &f);
    if (!status)
        status = image_new(1920, 1080, &b->face);
    if (!status)
        film_render(&f, f.sharpest_frame, &b->face);
    film_close(&f);
    return status;
}

static limbus_status prepare(const inputs *in, bench *b) {
    TRY(limbus_engine_open(&in->settings, &b->engine));
    TRY(limbus_workspace_open(b->engine, &b->workspace));
    TRY(render_frame(b));
    if (in->count == 0)
        TRY(render_images(b));
    for (int i = 0; i < b->count; i++)
        TRY(limbus_make_sample(b->workspace, &b->images[i], &b->samples[i]));
    for (int i = 0; i < min_int(in->count, MAX_IMAGES); i++) {
        limbus_image *image = &b->images[b->count];
        if (limbus_image_read(in->paths[i], image) || limbus_make_sample(b->workspace, image, &b->samples[b->count])) {
            report_error(in->paths[i]);
            limbus_image_free(image);
        } else {
            b->count++;
        }
    }
    if (b->count == 0)
        return FAIL(LIMBUS_NO_IRIS, "there is no image with an iris to time");
    return LIMBUS_OK;
}

static limbus_status measure(const inputs *in, bench *b) {
    double network_ms[ROLE_COUNT];
    const double template_ms = 1e3 * median_seconds(b, run_template);
    const double eyes_ms = 1e3 * median_seconds(b, run_finder), face_ms = 1e3 * median_seconds(b, run_face);
    const double compare_us = 1e6 * median_seconds(b, run_comparisons) / TIMED_COMPARISONS;
    const bool on_gpu = b->engine->gpu.module;
    double templates_per_s;
    TRY(measure_template_rate(b->engine, b->images, b->count, batch_threads(in), &templates_per_s));
    TRY(measure_search(b->engine, on_gpu, &b->search));
    rng random = random_stream(1, 0);
    for (int i = 0; i < COUNT(b->network_input); i++)
        b->network_input[i] = bell(&random);
    for (b->role = 0; b->role < ROLE_COUNT; b->role++) {
        double seconds = on_gpu ? 0 : median_seconds(b, run_network);
        if (on_gpu)
            TRY(gpu_time_network(&b->engine->gpu, b->role, b->engine->plans[b->role].input,
                                 b->engine->plans[b->role].output, 1, &seconds));
        network_ms[b->role] = 1e3 * seconds;
    }
    const char *device = on_gpu ? "cuda" : "cpu";
    const char *isa = in->settings.instruction_set ? in->settings.instruction_set : isa_name(isa_best());
    if (in->json) {
        json_t *networks = json_object();
        for (model_role role = 0; role < ROLE_COUNT; role++)
            json_object_set_new(networks, role_name(role), json_pack("{s:o}", "ms", json_rounded(network_ms[role])));
        print_json(json_pack("{s:o, s:I, s:o, s:o, s:i, s:o, s:o, s:I, s:o, s:i, s:i, s:s, s:s}", "template_ms",
                             json_rounded(template_ms), "templates_per_s", (json_int_t)templates_per_s, "find_eyes_ms",
                             json_rounded(eyes_ms), "face_templates_ms", json_rounded(face_ms), "face_templates",
                             b->of_face.count, "networks", networks, "compare_us", json_rounded(compare_us),
                             "search_eyes_per_s", (json_int_t)b->search.eyes_per_s, "search",
                             search_figures_json(&b->search), "threads", omp_get_max_threads(), "images", b->count,
                             "instruction_set", isa, "device", device));
        return LIMBUS_OK;
    }
    printf("Medians over %d images, on %s, with %s kernels\n", b->count, device, isa);
    printf("pixels to template  %8.3f ms\n  on all cores      %8.0f a second\n", template_ms, templates_per_s);
    printf("1080p face to eyes  %8.3f ms\n  to %d templates    %8.3f ms\nnetworks\n", eyes_ms, b->of_face.count,
           face_ms);
    for (model_role role = 0; role < ROLE_COUNT; role++)
        printf("  %-17s %8.3f ms\n", role_name(role), network_ms[role]);
    printf("one comparison      %8.3f us\n", compare_us);
    print_search_figures(&b->search);
    return LIMBUS_OK;
}

int command_bench(int argc, char **argv) {
    static const struct argp PARSER = {.options = OPTIONS,
                                       .parser = parse_option,
                                       .args_doc = "[IMAGE|FOLDER...]",
                                       .doc = "Time the library, on the first 64 images given or on rendered 640x480 "
                                              "eyes. The rate of templates and the search use all cores.",
                                       .children = INPUT_OPTIONS};
    bench *b = or_exit(calloc(1, sizeof *b));
    b->in = inputs_new();

    argp_parse(&PARSER, argc, argv, 0, NULL, b);
    const int exit_status = prepare(&b->in, b) || measure(&b->in, b) ? report_error(NULL) : EXIT_OK;
    for (int i = 0; i < MAX_IMAGES; i++)
        limbus_image_free(&b->images[i]);
    limbus_image_free(&b->face);
    limbus_workspace_close(b->workspace);

    limbus_engine_close(b->engine);
    inputs_free(&b->in);
    free(b);
    return exit_status;
}
