#include "lab/sheets.h"

#include <stdlib.h>

#include "base/status.h"
#include "iris/engine.h"
#include "iris/segment.h"
#include "synth/compose.h"
#include "synth/disease.h"
#include "synth/noise.h"
#include "synth/render.h"

enum { SIDE = 208, MAX_TRIES = 40, LEAST_CELLS = CODE_ROWS * CODE_COLUMNS / 4, MAX_SHEETS = 400000 };

typedef struct {
    limbus_workspace *workspace;
    canvas canvas;
    limbus_image image;
    float effect_rate;
} studio;

static bool store_sheet(limbus_workspace *workspace, const limbus_image *image, limbus_circle guess,
                        stored_sheet *out) {
    limbus_segmentation segmentation;
    if (!segment_near(workspace, image, guess, &segmentation))
        return false;
    sheet_unwrap(&workspace->sheet, &workspace->resampler, image, &segmentation);
    sheet_normalise(&workspace->sheet, workspace->arena);
    sheet_cell_mask(&workspace->sheet, out->mask);
    for (int row = 0; row < SHEET_ROWS; row++)
        for (int x = 0; x < ENCODER_COLUMNS; x++)
            out->values[row][x] = (int8_t)floor_int(workspace->arena[row * ENCODER_COLUMNS + x] * SHEET_STEPS + 0.5f);
    int cells = 0;
    for (int column = 0; column < CODE_COLUMNS; column++)
        cells += __builtin_popcount(out->mask[column]);
    return cells >= LEAST_CELLS;
}

/* The image `steps` after `e` among those of its eye, round and round. */
static const example *sibling_of(const data_source *source, const example *e, int steps) {
    const example *first = e, *end = e + 1;
    while (first > source->examples && first[-1].eye == e->eye)
        first--;
    while (end < source->examples + source->count && end->eye == e->eye)
        end++;
    return first + (e - first + steps) % (end - first);
}

/* The captures of a group are like one camera's: much the same size, and mirrored or not together. */
static bool fill_group(studio *s, const dataset *data, bool held_out, rng *r, sheet_group *group) {
    const example *picked;
    const data_source *source = dataset_pick(data, held_out, r, &picked);
    const float size = uniform(r, 42, 80);
    const bool mirrored = chance(r, 0.5f);
    group->eye = picked ? picked->eye + 2 * (uint64_t)mirrored : random_bits(r);
    group->camera = 2 * (int)(source - data->sources) + mirrored;
    for (int i = 0; i < CAPTURES_PER_GROUP; i++) {
        eye_scene scene = {.photo = picked ? &sibling_of(source, picked, i)->photo : NULL, .identity = group->eye};
        const float radius = size * uniform(r, 0.9f, 1.1f), roll = 2 * DEGREE * bell(r);
        const pupil_shape pupil = picked ? scene.photo->pupil : rendered_pupil(scene.identity);
        scene.pose = eye_pose(SIDE / 2.0f, SIDE / 2.0f, radius, roll, mirrored);
        scene.pupil_ratio = pupil_mean_radius(&pupil) * uniform(r, 0.88f, 1.12f);
        scene.effects = effects_for_training(s->effect_rate, r) & ~(WITH(VISIBLE_LIGHT) | WITH(ISO_MASK));
        scene.effects |= WITH(ANY_CAMERA) | (picked ? 0 : WITH(STEADY_CAMERA));
        compose_eye(&s->canvas, &scene, r);
        canvas_export(&s->canvas, s->canvas.grey, &s->image);
        const float x = SIDE / 2.0f + 0.02f * radius * bell(r);
        if (!store_sheet(s->workspace, &s->image, (limbus_circle){x, SIDE / 2.0f, radius}, &group->captures[i]))
            return false;
    }
    return true;
}

/* Returns the number of groups that this thread could not fill. Called by every thread of a parallel region. */
static int fill_share(const limbus_engine *engine, const recipe *r, const dataset *data, float effect_rate,
                      sheet_pool *pool) {
    studio s = {.effect_rate = effect_rate};
    const bool ready = !limbus_workspace_open(engine, &s.workspace) && !canvas_new(SIDE, SIDE, &s.canvas) &&
                       !image_new(SIDE, SIDE, &s.image);
    int failures = 0;
#pragma omp for schedule(dynamic)
    for (int i = 0; i < pool->count; i++) {
        rng random = random_stream(random_stream(r->seed, UINT64_MAX).state, i);
        bool filled = false;
        for (int tries = 0; ready && !failures && !filled && tries < MAX_TRIES; tries++)
            filled = fill_group(&s, data, i >= pool->training_count, &random, &pool->groups[i]);
        failures += !filled;
    }
    limbus_image_free(&s.image);
    canvas_free(&s.canvas);
    limbus_workspace_close(s.workspace);
    return failures;
}

limbus_status sheet_pool_make(const recipe *r, const dataset *data, float effect_rate, sheet_pool *pool) {
    *pool = (sheet_pool){0};
    if (r->sheets < 2 * CAPTURES_PER_GROUP || r->sheets > MAX_SHEETS)
        return FAIL(LIMBUS_BAD_ARGUMENT, "sheets must be from %d to %d", 2 * CAPTURES_PER_GROUP, MAX_SHEETS);
    for (int i = 0; i < data->count; i++)
        if (data->sources[i].kind != SOURCE_EYES && data->sources[i].kind != SOURCE_RENDERED)
            return FAIL(LIMBUS_BAD_ARGUMENT, "an encoder learns only from sources of kind eyes or rendered");
    limbus_settings settings = limbus_default_settings();
    settings.model_set = r->model_set;
    limbus_engine *engine;
    TRY(limbus_engine_open(&settings, &engine));
    pool->training_count = r->sheets / CAPTURES_PER_GROUP;
    pool->count = pool->training_count + min_int(pool->training_count / 8 + 2, 256);
    pool->groups = calloc(pool->count, sizeof *pool->groups);
    int failures = 0;
    if (pool->groups) {
#pragma omp parallel reduction(+ : failures)
        failures += fill_share(engine, r, data, effect_rate, pool);
    }
    limbus_engine_close(engine);
    if (!pool->groups)
        return FAIL_PLAIN(LIMBUS_NO_MEMORY);
    return failures ? FAIL(LIMBUS_NO_IRIS, "the segmenter finds too few irises in the sources' images") : LIMBUS_OK;
}

VECTORISED void deform_sheet(const stored_sheet *source, float amount, rng *random, float *restrict input) {
    const uint32_t seed = (uint32_t)random_bits(random);
    const int cells = 5 + random_below(random, 20);
    const float bulge = amount * uniform(random, -1, 1); /* of the middle rows, all round */
    float values[SHEET_ROWS * ENCODER_COLUMNS];
    for (int i = 0; i < SHEET_ROWS * ENCODER_COLUMNS; i++)
        values[i] = (float)((const int8_t *)source->values)[i] * (1.0f / SHEET_STEPS);
    const plane flat = {values, ENCODER_COLUMNS, SHEET_ROWS, 1};
    for (int row = 0; row < SHEET_ROWS; row++) {
        const float depth = (float)row / (SHEET_ROWS - 1), middle = 4 * depth * (1 - depth);
        float *out = input + row * ENCODER_COLUMNS + SHEET_MARGIN;
#pragma omp simd
        for (int x = 0; x < SHEET_COLUMNS; x++) {
            const float turns = (float)x / SHEET_COLUMNS;
            const float across = amount * ring_noise(seed, turns, cells, 1.5f * depth);
            const float down = amount * ring_noise(seed + 1, turns, cells, 1.5f * depth) * max_float(middle, depth);
            out[x] = plane_sample(flat, (float)(SHEET_MARGIN + x) + across, (float)row + down + bulge * middle);
        }
        wrap_sheet_row(out);
    }
}
