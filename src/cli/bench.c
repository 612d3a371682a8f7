#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/status.h"
#include "cli/common/inputs.h"
#include "gallery/search/index.h"
#include "iris/engine.h"
#include "iris/rates.h"
#include "limbus/gallery.h"
#include "synth/codes.h"
#include "synth/film.h"

enum { RENDERED_EYES = 16, MAX_IMAGES = 64, MAX_RUNS = 2001 };
enum { GALLERY_EYES = 100000, MOST_GALLERY_EYES = 1000000000, CPU_PROBES = 32, MAX_PROBES = 1024, ADDED_AT_ONCE = 512 };
enum { TIMED_COMPARISONS = 1000 };

static const double SECONDS_PER_FIGURE = 0.4;

typedef struct {
    inputs in;
    limbus_engine *engine;
    limbus_workspace *workspace;
    limbus_image images[MAX_IMAGES];
    limbus_image face;
    limbus_sample samples[MAX_IMAGES], of_face;
    int count;
    search_index *index;
    int gallery_eyes, batch, probes_at_once;
    limbus_template probes[MAX_PROBES]; /* other captures of the gallery's eyes */
    float search_threshold;
    double ready_seconds;
    size_t searched, compared, found; /* probes, and their pairs at each stage */
    limbus_status failure;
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
        b->gallery_eyes = parse_integer(state, text, 1, MOST_GALLERY_EYES);
    else if (key == 'p')
        b->batch = parse_integer(state, text, 1, MAX_PROBES);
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

static int64_t mate_of(const bench *b, size_t probe) {
    return (int64_t)probe * b->gallery_eyes / MAX_PROBES;
}

static void run_comparisons(bench *b, int index) {
    for (int i = 0; i < TIMED_COMPARISONS; i++)
        limbus_compare(b->engine, &b->samples[index].eyes[0], &b->probes[i % b->count], &(limbus_comparison){0});
}

static void run_search(bench *b, int index) {
    (void)index;
    const size_t first = b->searched % (MAX_PROBES - b->probes_at_once + 1);
    search_hits found;
    const limbus_status status =
        index_search(b->index, &b->probes[first], b->probes_at_once, b->search_threshold, &found);
    b->failure = status ? status : b->failure;
    b->searched += b->probes_at_once;
    b->compared += found.compared;
    for (size_t i = 0; i < found.count; i++)
        b->found += found.hits[i].id == mate_of(b, first + found.hits[i].probe);
    free(found.hits);
}

static double search_rate(bench *b, int probes_at_once) {
    b->probes_at_once = probes_at_once;
    return (double)probes_at_once * b->gallery_eyes / median_seconds(b, run_search);
}

/* Times the adding, and not the making up. */
static limbus_status fill_gallery(bench *b) {
    TRY(index_open(b->engine, &b->index));
    for (int i = 0; i < MAX_PROBES; i++)
        make_up_template(b->engine, mate_of(b, i), 1, &b->probes[i]);
    const float threshold =
        threshold_for_search(b->gallery_eyes, limbus_gallery_default_settings().false_positive_rate);
    b->search_threshold = min_float(threshold, b->engine->threshold);
    limbus_template *templates = or_exit(malloc(ADDED_AT_ONCE * sizeof *templates));
    limbus_status status = LIMBUS_OK;
    for (int first = 0; !status && first < b->gallery_eyes; first += ADDED_AT_ONCE) {
        const int count = min_int(ADDED_AT_ONCE, b->gallery_eyes - first);
        int64_t ids[ADDED_AT_ONCE];
        for (int i = 0; i < count; i++)
            make_up_template(b->engine, ids[i] = first + i, 0, &templates[i]);
        const double start = seconds_now();
        status = index_add(b->index, ids, templates, count);
        b->ready_seconds += seconds_now() - start;
    }
    free(templates);
    return status;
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
    return fill_gallery(b);
}

static limbus_status measure(const inputs *in, bench *b) {
    double network_ms[ROLE_COUNT];
    const double template_ms = 1e3 * median_seconds(b, run_template);
    const double eyes_ms = 1e3 * median_seconds(b, run_finder), face_ms = 1e3 * median_seconds(b, run_face);
    const double compare_us = 1e6 * median_seconds(b, run_comparisons) / TIMED_COMPARISONS;
    const int batch = b->batch                                                         ? b->batch
                      : in->settings.device && strcmp(in->settings.device, "cpu") != 0 ? MAX_PROBES
                                                                                       : CPU_PROBES,
              threads = omp_get_max_threads();
    const double one_probe_eyes_per_s = search_rate(b, 1), eyes_per_s = search_rate(b, batch);
    TRY(b->failure);
    const double mates_found = (double)b->found / (double)b->searched;
    const double passed = (double)(b->compared - b->found) / (double)b->searched / b->gallery_eyes;
    json_t *networks = json_object();
    rng random = random_stream(1, 0);
    for (int i = 0; i < COUNT(b->network_input); i++)
        b->network_input[i] = bell(&random);
    for (b->role = 0; b->role < ROLE_COUNT; b->role++) {
        network_ms[b->role] = 1e3 * median_seconds(b, run_network);
        json_object_set_new(networks, role_name(b->role), json_pack("{s:o}", "ms", json_rounded(network_ms[b->role])));
    }
    const char *isa = in->settings.instruction_set ? in->settings.instruction_set : isa_name(isa_best());
    if (in->json) {
        json_t *about_search = json_pack(
            "{s:i, s:i, s:o, s:I, s:f, s:o, s:o}", "gallery_eyes", b->gallery_eyes, "probes", batch, "threshold",
            json_rounded(b->search_threshold), "one_probe_eyes_per_s", (json_int_t)one_probe_eyes_per_s, "passed_sieve",
            passed, "mates_found", json_rounded(mates_found), "ready_s", json_rounded(b->ready_seconds));
        print_json(json_pack("{s:o, s:o, s:o, s:i, s:o, s:o, s:I, s:o, s:i, s:i, s:s}", "template_ms",
                             json_rounded(template_ms), "find_eyes_ms", json_rounded(eyes_ms), "face_templates_ms",
                             json_rounded(face_ms), "face_templates", b->of_face.count, "networks", networks,
                             "compare_us", json_rounded(compare_us), "search_eyes_per_s", (json_int_t)eyes_per_s,
                             "search", about_search, "threads", threads, "images", b->count, "instruction_set", isa));
        return LIMBUS_OK;
    }
    json_decref(networks);
    printf("Medians over %d images, with %s kernels\npixels to template  %8.3f ms\n", b->count, isa, template_ms);
    printf("1080p face to eyes  %8.3f ms\n  to %d templates    %8.3f ms\nnetworks\n", eyes_ms, b->of_face.count,
           face_ms);
    for (model_role role = 0; role < ROLE_COUNT; role++)
        printf("  %-17s %8.3f ms\n", role_name(role), network_ms[role]);
    printf("one comparison      %8.3f us\nsearch of %d made-up eyes on %d thread(s), at distance %.3f\n", compare_us,
           b->gallery_eyes, threads, b->search_threshold);
    printf("  %4d probes       %8.1f million eyes/s\n     1 probe        %8.1f million eyes/s\n", batch,
           eyes_per_s / 1e6, one_probe_eyes_per_s / 1e6);
    printf("  mates found       %8.2f %%\n  others compared   %8.4f %%\n", 100 * mates_found, 100 * passed);
    return LIMBUS_OK;
}

int command_bench(int argc, char **argv) {
    static const struct argp PARSER = {.options = OPTIONS,
                                       .parser = parse_option,
                                       .args_doc = "[IMAGE|FOLDER...]",
                                       .doc = "Time the library, on the first 64 images given or on rendered 640x480 "
                                              "eyes. Only the search uses more than one core.",
                                       .children = INPUT_OPTIONS};
    bench *b = or_exit(calloc(1, sizeof *b));
    b->in = inputs_new();
    b->gallery_eyes = GALLERY_EYES;
    argp_parse(&PARSER, argc, argv, 0, NULL, b);
    const int exit_status = prepare(&b->in, b) || measure(&b->in, b) ? report_error(NULL) : EXIT_OK;
    for (int i = 0; i < MAX_IMAGES; i++)
        limbus_image_free(&b->images[i]);
    limbus_image_free(&b->face);
    limbus_workspace_close(b->workspace);
    index_close(b->index);
    limbus_engine_close(b->engine);
    inputs_free(&b->in);
    free(b);
    return exit_status;
}
