#include "lab/dataset.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/status.h"
#include "lab/listing.h"

enum { FIRST_HELD_OUT = 3 }; /* so that fewer than four people are all trained on */

typedef struct {
    const manifest *manifest;
    data_source *source;
    bool whole_faces;
    int per_row;                 /* examples */
    const limbus_engine *engine; /* to label the eyes that have no labels, or NULL */
    int failed_row;              /* the first, or the number of rows */
    limbus_status status;
    char message[ERROR_MESSAGE_SIZE];
} loader;

static limbus_status read_row(const loader *l, int row, limbus_workspace *segmenter) {
    example *first = l->source->examples + (size_t)row * l->per_row;
    if (l->source->kind == SOURCE_EYES)
        return example_read_eye(l->manifest, row, segmenter, first);
    if (l->source->kind == SOURCE_SCENES)
        return example_read_scene(l->manifest, row, first);
    return (l->whole_faces ? example_read_whole_face : examples_split_face)(l->manifest, row, first);
}

/* Called by every thread of a parallel region. */
static void read_share(loader *l) {
    limbus_workspace *segmenter = NULL;
    limbus_status status = l->engine ? limbus_workspace_open(l->engine, &segmenter) : LIMBUS_OK;
    int failed_row = 0;
#pragma omp for schedule(monotonic : dynamic)
    for (int row = 0; row < l->manifest->row_count; row++)
        if (!status && manifest_in_split(l->manifest, row, "train"))
            status = read_row(l, failed_row = row, segmenter);
#pragma omp critical
    if (status && failed_row < l->failed_row) {
        l->failed_row = failed_row;
        l->status = status;
        snprintf(l->message, sizeof l->message, "%s", limbus_last_error());
    }
    limbus_workspace_close(segmenter);
}

/* Moves the examples that can be trained on to the front, and releases the rest. */
static void gather(const loader *l) {
    const manifest *m = l->manifest;
    data_source *source = l->source;
    for (int i = 0; i < m->row_count * l->per_row; i++) {
        const int row = i / l->per_row;
        example e = source->examples[i];
        if (!manifest_in_split(m, row, "train"))
            continue;
        if (source->kind == SOURCE_EYES && !e.labelled) {
            if (source->passed_over++ == 0)
                snprintf(source->first_passed_over, sizeof source->first_passed_over, "%s",
                         manifest_text(m, row, "image"));
            example_free(&e);
            continue;
        }
        e.order = source->count;
        e.person = row_person(m, row);
        e.eye = row_eye(m, row);
        e.is_left = row_is_left(m, row);
        source->examples[source->count++] = e;
    }
}

static int by_part_then_eye(const void *first, const void *second) {
    const example *a = first, *b = second;
    if (a->held_out != b->held_out)
        return a->held_out - b->held_out;
    return a->eye != b->eye ? (a->eye > b->eye ? 1 : -1) : a->order - b->order;
}

/* People's numbers are hashes, so their order is as good as random. */
static void hold_out(data_source *source, int one_in) {
    qsort(source->examples, source->count, sizeof(example), by_part_then_eye);
    for (int i = 0, person = 0; i < source->count; i++) {
        example *e = &source->examples[i];
        person += i > 0 && e->person != e[-1].person;
        e->held_out = one_in && person >= FIRST_HELD_OUT && (person - FIRST_HELD_OUT) % one_in == 0;
        source->training_count += !e->held_out;
    }
    qsort(source->examples, source->count, sizeof(example), by_part_then_eye);
}

static limbus_status read_rows(const manifest *m, const recipe *r, const limbus_engine *engine, data_source *source) {
    const bool whole_faces = r->task == TASK_FINDER;
    const int per_row = source->kind == SOURCE_FACES && !whole_faces ? EXAMPLES_PER_FACE : 1;
    loader l = {m, source, whole_faces, per_row, engine, m->row_count + 1, LIMBUS_OK, ""};
    source->examples = calloc((size_t)m->row_count * per_row + 1, sizeof(example));
    if (!source->examples)
        return FAIL_PLAIN(LIMBUS_NO_MEMORY);
#pragma omp parallel
    read_share(&l);
    gather(&l);
    hold_out(source, r->holdout);
    return l.status ? FAIL(l.status, "%s", l.message) : LIMBUS_OK;
}

static limbus_status load_source(const char *folder, const recipe_source *wanted, const recipe *r,
                                 const limbus_engine *engine, data_source *source) {
    char path[PATH_MAX];
    const bool is_relative = folder && wanted->manifest[0] != '/';
    snprintf(path, sizeof path, "%s%s%s", is_relative ? folder : "", is_relative ? "/" : "", wanted->manifest);
    manifest m;
    TRY(listing_read(path, wanted->masks, &m));
    const limbus_status status = read_rows(&m, r, engine, source);
    manifest_free(&m);
    if (status || source->count)
        return status;
    if (!source->passed_over)
        return FAIL(LIMBUS_BAD_ARGUMENT, "%s has no rows, or none in the split 'train'", path);
    return FAIL(LIMBUS_BAD_ARGUMENT,
                engine ? "%s has no image that shows an iris"
                       : "%s has no labelled image: each needs circles, or a mask of the same name in which the iris "
                         "alone is white",
                path);
}

limbus_status dataset_load(const recipe *r, const char *folder, dataset *data) {
    *data = (dataset){.count = r->source_count, .disease = (float)r->disease};
    double total = 0;
    for (int i = 0; i < data->count; i++)
        total += r->sources[i].share;
    limbus_settings settings = limbus_default_settings();
    settings.model_set = r->model_set;
    limbus_engine *engine = NULL;
    limbus_status status = r->task >= TASK_ENCODER ? limbus_engine_open(&settings, &engine) : LIMBUS_OK;
    for (int i = 0; i < data->count && !status; i++) {
        data->sources[i] = (data_source){.kind = r->sources[i].kind, .share = (float)(r->sources[i].share / total)};
        if (r->sources[i].manifest)
            status = load_source(folder, &r->sources[i], r, engine, &data->sources[i]);
    }
    limbus_engine_close(engine);
    if (status)
        dataset_free(data);
    return status;
}

void dataset_free(dataset *data) {
    for (data_source *source = data->sources; source < data->sources + data->count; source++) {
        for (int i = 0; i < source->count; i++)
            example_free(&source->examples[i]);
        free(source->examples);
    }
    *data = (dataset){0};
}

uint64_t dataset_fingerprint(const dataset *data) {
    uint64_t sum = 0;
    for (const data_source *source = data->sources; source < data->sources + data->count; source++)
        for (int i = 0; i < source->count; i++)
            sum += source->examples[i].eye + hash_bytes(&source->examples[i].photo.to_pixels, sizeof(affine));
    return sum;
}

static int held_in(const data_source *source) {
    return source->count - source->training_count;
}

const data_source *dataset_pick(const dataset *data, bool held_out, rng *random, const example **picked) {
    float held_share = 0;
    for (int i = 0; held_out && i < data->count; i++)
        held_share += held_in(&data->sources[i]) ? data->sources[i].share : 0;
    held_out = held_share > 0;
    float remaining = uniform(random, 0, held_out ? held_share : 1);
    const data_source *source = data->sources;
    for (int i = 0; i < data->count && remaining >= 0; i++)
        if (!held_out || held_in(&data->sources[i])) {
            source = &data->sources[i];
            remaining -= source->share;
        }
    const int first = held_out ? source->training_count : 0,
              count = held_out ? held_in(source) : source->training_count;
    *picked = count ? &source->examples[first + random_below(random, count)] : NULL;
    return source;
}
