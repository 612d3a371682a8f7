#include "iris/models.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/status.h"
#include "nn/onnx.h"

const char *role_name(model_role role) {
    static const char *const NAMES[ROLE_COUNT] = {"finder", "locator", "segmenter", "encoder"};
    return NAMES[role];
}

const builtin_model *builtin_model_named(const char *set, const char *name) {
    char in_set[128];
    snprintf(in_set, sizeof in_set, "%s/%s", set ? set : DEFAULT_MODEL_SET, name);
    for (const builtin_model *model = BUILTIN_MODELS; model->name; model++)
        if (strcmp(model->name, name) == 0 || strcmp(model->name, in_set) == 0)
            return model;
    return NULL;
}

const builtin_model *builtin_model_for(const char *set, const char *name, model_role role) {
    char for_eyes[64];
    snprintf(for_eyes, sizeof for_eyes, "%s-eyes", name);
    const builtin_model *finder = role == ROLE_FINDER ? builtin_model_named(set, for_eyes) : NULL;
    return finder ? finder : builtin_model_named(set, strcmp(name, "default") == 0 ? role_name(role) : name);
}

static limbus_status decode(const uint8_t *onnx, size_t size, nn_graph *graph, uint64_t *id) {
    if (id)
        *id = hash_bytes(onnx, size);
    return onnx_decode(onnx, size, graph);
}

limbus_status model_load(const char *set, const char *name, nn_graph *graph, uint64_t *id) {
    *graph = (nn_graph){0};
    const builtin_model *model = builtin_model_named(set, name);
    if (model && model->onnx)
        return decode(model->onnx, model->end - model->onnx, graph, id);
    char beside[PATH_MAX];
    if (model)
        TRY(path_beside_code(model->file, beside));
    byte_buffer file;
    limbus_status status = file_read(model ? beside : name, ONNX_MAX_BYTES, &file);
    if (status && model)
        return FAIL(status, "the model '%s' needs %s: %s", name, beside, limbus_last_error());
    if (status)
        return FAIL(status, "'%s' is not a model of the set '%s'; %s", name, set ? set : DEFAULT_MODEL_SET,
                    limbus_last_error());
    status = decode(file.data, file.size, graph, id);
    free(file.data);
    return status ? FAIL(status, "%s: %s", name, limbus_last_error()) : LIMBUS_OK;
}
