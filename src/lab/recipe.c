#include "lab/recipe.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/maths.h"
#include "base/status.h"

enum { MAX_RECIPE_BYTES = 1 << 20, MAX_CHANNELS = 512, MAX_BATCH = 1024 };

static limbus_status choose(const char *field, const char *value, const char *const *names, int count, int *index) {
    for (*index = 0; *index < count; ++*index)
        if (strcmp(value, names[*index]) == 0)
            return LIMBUS_OK;
    set_last_error("%s '%s' is unknown; choose from:", field, value);
    for (int i = 0; i < count; i++)
        set_last_error("%s %s", limbus_last_error(), names[i]);
    return LIMBUS_BAD_ARGUMENT;
}

static limbus_status read_source(json_t *object, recipe_source *source) {
    static const char *const KINDS[SOURCE_KINDS] = {"eyes", "faces", "scenes", "rendered", "clutter"};
    json_error_t error;
    const char *kind = NULL;
    int index;
    if (json_unpack_ex(object, &error, JSON_STRICT, "{s:s, s?s, s:F}", "kind", &kind, "manifest", &source->manifest,
                       "share", &source->share))
        return FAIL(LIMBUS_BAD_ARGUMENT, "in a source: %s", error.text);
    TRY(choose("kind", kind, KINDS, SOURCE_KINDS, &index));
    source->kind = (source_kind)index;
    if ((source->kind < SOURCE_RENDERED) != (source->manifest != NULL) || source->share <= 0)
        return FAIL(LIMBUS_BAD_ARGUMENT, "a source of kind '%s' takes a share above 0 and %s manifest", kind,
                    source->kind < SOURCE_RENDERED ? "a" : "no");
    return LIMBUS_OK;
}

static limbus_status read_lists(json_t *channels, json_t *sources, recipe *r) {
    r->levels = (int)json_array_size(channels);
    r->source_count = (int)json_array_size(sources);
    if (!!channels + !!r->start_from + (r->network != NETWORK_OWN) != 1 || (r->task == TASK_ICA && !channels))
        return FAIL(LIMBUS_BAD_ARGUMENT, "give just one of channels, network and start_from; for ica, channels");
    if ((r->levels < 1 && channels) || r->levels > MAX_LEVELS || r->source_count < 1 || r->source_count > MAX_SOURCES)
        return FAIL(LIMBUS_BAD_ARGUMENT, "channels must list 1 to %d numbers, and sources 1 to %d objects", MAX_LEVELS,
                    MAX_SOURCES);
    for (int i = 0; i < r->levels; i++) {
        const json_int_t count = json_integer_value(json_array_get(channels, i));
        if (count < 1 || count > MAX_CHANNELS)
            return FAIL(LIMBUS_BAD_ARGUMENT, "each of channels must be 1 to %d", MAX_CHANNELS);
        r->channels[i] = (int)count;
    }
    for (int i = 0; i < r->source_count; i++)
        TRY(read_source(json_array_get(sources, i), &r->sources[i]));
    return LIMBUS_OK;
}

static limbus_status read_network(const char *name, recipe *r) {
    static const char *const NETWORKS[NETWORK_COUNT - 1] = {"segdensenet", "densenet10", "ccnet", "unet-xxs"};
    int index = -1;
    if (name)
        TRY(choose("network", name, NETWORKS, COUNT(NETWORKS), &index));
    r->network = (network_kind)(index + 1);
    if (name && r->task != TASK_SEGMENTER && (r->task != TASK_FINDER || r->network < NETWORK_CCNET))
        return FAIL(LIMBUS_BAD_ARGUMENT, "%s is for the task segmenter%s", name,
                    r->network < NETWORK_CCNET ? "" : " or finder");
    if (r->imagenet && r->network != NETWORK_SEGDENSENET)
        return FAIL(LIMBUS_BAD_ARGUMENT, "imagenet goes only with the network segdensenet");
    return LIMBUS_OK;
}

static limbus_status read_fields(recipe *r) {
    static const char *const TASKS[TASK_COUNT] = {"finder", "locator", "segmenter", "encoder", "ica"};
    static const char *const OPTIMISERS[OPTIMISER_COUNT] = {"adamw", "sgd", "muon"};
    json_error_t error;
    json_t *channels = NULL, *sources = NULL;
    const char *task = NULL, *network = NULL, *optimiser_name = "adamw";
    int half = 0;
    if (json_unpack_ex(r->document, &error, JSON_STRICT,
                       "{s:s, s?o, s?s, s:i, s:o, s?i, s?i, s?s, s?F, s?F, s?i, s?i, s?s, s?i, s?s, s?s, s?b, s?F}",
                       "task", &task, "channels", &channels, "start_from", &r->start_from, "samples", &r->samples,
                       "sources", &sources, "batch", &r->batch, "shard", &r->shard, "optimiser", &optimiser_name,
                       "rate", &r->rate, "weight_decay", &r->weight_decay, "seed", &r->seed, "holdout", &r->holdout,
                       "model_set", &r->model_set, "sheets", &r->sheets, "network", &network, "imagenet", &r->imagenet,
                       "half", &half, "disease", &r->disease))
        return FAIL(LIMBUS_BAD_ARGUMENT, "%s", error.text);
    int index;
    TRY(choose("task", task, TASKS, TASK_COUNT, &index));
    r->task = (training_task)index;
    r->half = half;
    TRY(read_network(network, r));
    TRY(choose("optimiser", optimiser_name, OPTIMISERS, OPTIMISER_COUNT, &index));
    r->optimiser = (optimiser_kind)index;
    if (r->shard < 2 || r->shard % 2 || r->batch < r->shard || r->batch % r->shard || r->batch > MAX_BATCH)
        return FAIL(LIMBUS_BAD_ARGUMENT, "shard must be even and divide batch, which is at most %d", MAX_BATCH);
    if (r->samples < r->batch || r->rate <= 0 || r->weight_decay < 0 || r->holdout < 0 || r->holdout == 1 ||
        r->disease < 0 || r->disease > 1)
        return FAIL(LIMBUS_BAD_ARGUMENT, "samples, rate, weight_decay, holdout or disease is out of range");
    return read_lists(channels, sources, r);
}

static limbus_status parse(byte_buffer file, recipe *r) {
    const size_t mark = byte_order_mark_size(file);
    json_error_t error;
    r->fingerprint = hash_bytes(file.data, file.size);
    r->document = json_loadb((const char *)file.data + mark, file.size - mark, JSON_REJECT_DUPLICATES, &error);
    return r->document ? read_fields(r) : FAIL(LIMBUS_BAD_ARGUMENT, "line %d: %s", error.line, error.text);
}

limbus_status recipe_read(const char *path, recipe *r) {
    *r = (recipe){
        .batch = 16, .shard = 8, .rate = 0.004, .weight_decay = 0.03, .seed = 1, .sheets = 4000, .disease = 0.35};
    byte_buffer file;
    limbus_status status = file_read(path, MAX_RECIPE_BYTES, &file);
    if (!status)
        status = parse(file, r);
    free(file.data);
    if (!status)
        return LIMBUS_OK;
    recipe_free(r);
    return FAIL(status, "%s: %s", path, limbus_last_error());
}

void recipe_free(recipe *r) {
    json_decref(r->document);
    *r = (recipe){0};
}
