#include "lab/default_recipe.h"

#include <string.h>

#include "base/status.h"
#include "lab/architectures.h"
#include "lab/listing.h"

static const size_t LARGE_NETWORK = 1000000000; /* multiply-adds */

/* Each is laid over those before it. */
static const char COMMON[] = "{\"optimiser\": \"muon\", \"holdout\": 8, \"patience\": 8}";
static const char FINE_TUNING[] = "{\"start_from\": \"default\", \"samples\": 16000, \"rate\": 0.001}";
static const char FROM_SCRATCH[] = "{\"samples\": 96000, \"patience\": 12}";
static const char *const FOR_TASK[TASK_COUNT] = {
    "{}", "{}", "{}", "{\"shard\": 16}", "{\"channels\": [7], \"samples\": 40000, \"sheets\": 1600, \"holdout\": 0}"};
static const char IF_LARGE[] =
    "{\"samples\": 2000, \"batch\": 4, \"shard\": 2, \"optimiser\": \"adamw\", \"rate\": 0.0002}";
static const char IF_LARGE_FROM_SCRATCH[] = "{\"samples\": 24000, \"rate\": 0.0005}";

static const char *const DEFAULT_NETWORKS[TASK_COUNT] = {
    "{\"channels\": [16, 16, 32, 48, 64]}", "{\"channels\": [16, 16, 32, 48, 64]}",
    "{\"channels\": [16, 32, 48, 64, 64]}", "{\"channels\": [32, 16, 16, 16]}", "{}"};

static void lay_over(json_t *fields, const char *text) {
    json_object_update_new(fields, json_loads(text, 0, NULL));
}

static limbus_status lists_faces(const char *data, const char *masks, bool *faces) {
    manifest m;
    TRY(listing_read(data, masks, &m));
    *faces = m.row_count > 0 && manifest_text(&m, 0, "left_x")[0];
    manifest_free(&m);
    return LIMBUS_OK;
}

/* Rendered eyes and clutter keep a network from forgetting disease, shut eyes, and what is no eye at all. */
static json_t *sources_for(training_task task, bool faces, const char *data, const char *masks) {
    json_t *own = json_pack("{s:s, s:o, s:o*, s:i}", "kind", faces ? "faces" : "eyes", "manifest",
                            json_string_nocheck(data), "masks", masks ? json_string_nocheck(masks) : NULL, "share", 75);
    json_t *sources = json_pack("[o]", own);
    if (task != TASK_ICA)
        json_array_append_new(sources, json_pack("{s:s, s:i}", "kind", "rendered", "share", 19));
    if (task < TASK_ENCODER)
        json_array_append_new(sources, json_pack("{s:s, s:i}", "kind", "clutter", "share", 6));
    return sources;
}

static limbus_status is_large(const recipe *r, bool *large) {
    nn_graph graph;
    TRY(build_network(r, &graph));
    *large = nn_multiply_adds(&graph) > LARGE_NETWORK;
    nn_graph_free(&graph);
    return LIMBUS_OK;
}

static limbus_status parse_with(json_t *defaults, json_t *given, recipe *r) {
    json_t *fields = json_copy(defaults);
    json_object_update(fields, given);
    const json_int_t batch = json_integer_value(json_object_get(given, "batch"));
    if (batch % 16) /* the user's batch decides the shard, which must divide it */
        json_object_set_new(fields, "shard", json_integer(batch % 8 == 0 ? 8 : batch % 4 == 0 ? 4 : 2));
    const char *network = json_string_value(json_object_get(fields, "network"));
    if (network && strcmp(network, "default") == 0)
        json_object_del(fields, "network");
    return recipe_parse(fields, r);
}

limbus_status recipe_for_data(const char *data, const char *masks, json_t *given, recipe *r) {
    *r = (recipe){0};
    bool faces, large = false;
    TRY(lists_faces(data, masks, &faces));
    const char *network = json_string_value(json_object_get(given, "network"));
    const char *task_name = json_string_value(json_object_get(given, "task"));
    task_name = task_name ? task_name : faces ? "finder" : "segmenter";
    training_task task;
    TRY(task_named(task_name, &task));
    json_t *fields = json_pack("{s:s, s:o}", "task", task_name, "sources", sources_for(task, faces, data, masks));
    lay_over(fields, COMMON);
    lay_over(fields, network || task == TASK_ICA ? FROM_SCRATCH : FINE_TUNING);
    lay_over(fields, FOR_TASK[task]);
    if (network && strcmp(network, "default") == 0)
        lay_over(fields, DEFAULT_NETWORKS[task]);
    limbus_status status = parse_with(fields, given, r);
    if (!status)
        status = is_large(r, &large);
    if (large) {
        lay_over(fields, IF_LARGE);
        lay_over(fields, network ? IF_LARGE_FROM_SCRATCH : "{}");
        recipe_free(r);
        status = parse_with(fields, given, r);
    }
    json_decref(fields);
    return status;
}
