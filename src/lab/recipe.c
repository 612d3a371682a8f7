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
    if (json_unpack_ex(object, &error, JSON_STRICT, "{s:s, s?s, s?s, s:F}", "kind", &kind, "manifest",
                       &source->manifest, "masks", &source->masks, "share", &source->share))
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

limbus_status task_named(const char *name, training_task *task) {
    static const char *const TASKS[TASK_COUNT] = {"finder", "locator", "segmenter", "encoder", "ica"};
    int index;
    TRY(choose("task", name, TASKS, TASK_COUNT, &index));
    *task = (training_task)index;
    return LIMBUS_OK;
}

static limbus_status check_numbers(const recipe *r) {
    if (r->shard < 2 || r->shard % 2 || r->batch < r->shard || r->batch % r->shard || r->batch > MAX_BATCH)
        return FAIL(LIMBUS_BAD_ARGUMENT,
                    "batch must be at most %d, and a multiple of shard, which is %d and must be even", MAX_BATCH,
                    r->shard);
    if (r->samples < r->batch)
        return FAIL(LIMBUS_BAD_ARGUMENT, "samples must be at least one batch, which is %d", r->batch);
    if (r->holdout < 0 || r->holdout == 1)
        return FAIL(LIMBUS_BAD_ARGUMENT, "holdout must be 0, or 2 or more");
    if (r->rate <= 0 || r->weight_decay < 0 || r->patience < 0 || r->disease < 0 || r->disease > 1)
        return FAIL(LIMBUS_BAD_ARGUMENT, "rate, weight_decay, patience or disease is out of range");
    return LIMBUS_OK;
}

static limbus_status read_fields(recipe *r) {
    static const char *const OPTIMISERS[OPTIMISER_COUNT] = {"adamw", "sgd", "muon"};
    json_error_t error;
    json_t *channels = NULL, *sources = NULL;
    const char *task = NULL, *network = NULL, *optimiser_name = "adamw";
    int half = 0;
    if (json_unpack_ex(
            r->document, &error, JSON_STRICT,
            "{s:s, s?o, s?s, s:i, s:o, s?i, s?i, s?s, s?F, s?F, s?i, s?i, s?s, s?i, s?s, s?s, s?b, s?F, s?i, s?i}",
            "task", &task, "channels", &channels, "start_from", &r->start_from, "samples", &r->samples, "sources",
            &sources, "batch", &r->batch, "shard", &r->shard, "optimiser", &optimiser_name, "rate", &r->rate,
            "weight_decay", &r->weight_decay, "seed", &r->seed, "holdout", &r->holdout, "model_set", &r->model_set,
            "sheets", &r->sheets, "network", &network, "imagenet", &r->imagenet, "half", &half, "disease", &r->disease,
            "patience", &r->patience, "crop", &r->crop))
        return FAIL(LIMBUS_BAD_ARGUMENT, "%s", error.text);
    int index;
    TRY(task_named(task, &r->task));
    r->half = half;
    TRY(read_network(network, r));
    TRY(choose("optimiser", optimiser_name, OPTIMISERS, OPTIMISER_COUNT, &index));
    r->optimiser = (optimiser_kind)index;
    TRY(check_numbers(r));
    return read_lists(channels, sources, r);
}

limbus_status recipe_parse(json_t *document, recipe *r) {
    *r = (recipe){.batch = 16,
                  .shard = 8,
                  .rate = 0.004,
                  .weight_decay = 0.03,
                  .seed = 1,
                  .sheets = 4000,
                  .disease = 0.35,
                  .document = document};
    char *text = json_dumps(document, JSON_SORT_KEYS);
    r->fingerprint = text ? hash_bytes(text, strlen(text)) : 0; /* a path that is not UTF-8 cannot be written */
    free(text);
    const limbus_status status = read_fields(r);
    if (status)
        recipe_free(r);
    return status;
}

static limbus_status parse_file(byte_buffer file, json_t *given, recipe *r) {
    static const char *const STARTS[] = {"channels", "network", "imagenet", "start_from"};
    const size_t mark = byte_order_mark_size(file);
    json_error_t error;
    json_t *document = json_loadb((const char *)file.data + mark, file.size - mark, JSON_REJECT_DUPLICATES, &error);
    if (!document)
        return FAIL(LIMBUS_BAD_ARGUMENT, "line %d: %s", error.line, error.text);
    for (int i = 0; i < COUNT(STARTS) && (json_object_get(given, "network") || json_object_get(given, "start_from"));
         i++)
        json_object_del(document, STARTS[i]);
    json_object_update(document, given);
    return recipe_parse(document, r);
}

limbus_status recipe_read(const char *path, json_t *given, recipe *r) {
    *r = (recipe){0};
    byte_buffer file;
    limbus_status status = file_read(path, MAX_RECIPE_BYTES, &file);
    if (!status)
        status = parse_file(file, given, r);
    free(file.data);
    return status ? FAIL(status, "%s: %s", path, limbus_last_error()) : LIMBUS_OK;
}

void recipe_free(recipe *r) {
    json_decref(r->document);
    *r = (recipe){0};
}
