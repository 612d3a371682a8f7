/* How much the sieve keeps and passes: over all pairs of some images, and of as many made-up eyes.
 * Exits with 1 if it keeps less than 99.8% of the images' matches at the default threshold. */
#include <stdlib.h>

#include "base/maths.h"
#include "cli/common/inputs.h"
#include "gallery/search/index.h"
#include "iris/match.h"
#include "synth/codes.h"

static const float LIMITS[] = {0.445f, DEFAULT_THRESHOLD, 0.41f, 0.386f};
static const double LEAST_KEPT = 0.998;

typedef struct {
    inputs in;
    search_index *index;
} job;

static limbus_status add_image(void *context, limbus_workspace *workspace, int index, json_t **result) {
    (void)result;
    const job *j = context;
    limbus_image image;
    limbus_sample sample;
    limbus_status status = limbus_image_read(j->in.paths[index], &image);
    if (!status)
        status = limbus_make_sample(workspace, &image, &sample);
    limbus_image_free(&image);
    if (!status)
        status = limbus_template_check(sample.eyes);
    return status ? status : index_add(j->index, &(int64_t){index}, sample.eyes, 1);
}

static void ignore(void *context, int index, limbus_status status, json_t *result) {
    (void)context, (void)index, (void)status, (void)result;
}

static void require(limbus_status status) {
    if (status)
        exit(report_error(NULL));
}

/* Returns whether enough was kept. */
static bool print_stages(const char *name, search_index *index) {
    const size_t eyes = index_count(index), pairs = eyes * (eyes - 1) / 2;
    bool enough = false;
    search_hits all, staged;
    require(index_pairs(index, LOOSEST_STAGED_LIMIT, NULL, NULL, &all));
    for (int i = 0; i < COUNT(LIMITS); i++) {
        size_t matches = 0;
        for (size_t hit = 0; hit < all.count; hit++)
            matches += all.hits[hit].distance <= LIMITS[i];
        require(index_pairs(index, LIMITS[i], NULL, NULL, &staged));
        printf("%s, %zu eyes, limit %.3f: keeps %zu of %zu matches; passes %.4f%% of the other pairs\n", name, eyes,
               LIMITS[i], staged.count, matches,
               100.0 * (double)(staged.compared - staged.count) / (double)(pairs - matches));
        enough |= LIMITS[i] == DEFAULT_THRESHOLD && matches > 0 && (double)staged.count >= LEAST_KEPT * (double)matches;
        free(staged.hits);
    }
    free(all.hits);
    return enough;
}

int main(int argc, char **argv) {
    static const struct argp PARSER = {.args_doc = "IMAGE|FOLDER...", .children = INPUT_OPTIONS};
    job j = {.in = inputs_new()};
    argp_parse(&PARSER, argc, argv, 0, NULL, &j.in);
    limbus_engine *engine;
    search_index *made_up;
    require(limbus_engine_open(&j.in.settings, &engine));
    require(index_open(engine, &j.index));
    require(index_open(engine, &made_up));
    run_batch(&j.in, engine, add_image, ignore, &j);
    for (int64_t eye = 0; eye < (int64_t)index_count(j.index); eye++) {
        limbus_template code;
        make_up_template(engine, eye, 0, &code);
        require(index_add(made_up, &eye, &code, 1));
    }
    const bool enough = print_stages("images", j.index);
    print_stages("made up", made_up);
    index_close(made_up);
    index_close(j.index);
    limbus_engine_close(engine);
    inputs_free(&j.in);
    return !enough;
}
