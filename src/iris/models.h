/* The models that come with the library: compiled in or, if large, in a file beside it. */
#pragma once

#include "nn/graph.h"

typedef enum { ROLE_FINDER, ROLE_LOCATOR, ROLE_SEGMENTER, ROLE_ENCODER, ROLE_COUNT } model_role;

typedef struct {
    const char *name;          /* "SET/MODEL" */
    const uint8_t *onnx, *end; /* NULL if it is in a file */
    const char *file;
} builtin_model;

/* Ends with a NULL name. The build writes it from models/. */
extern const builtin_model BUILTIN_MODELS[];
extern const char DEFAULT_MODEL_SET[];

const char *role_name(model_role role);

/* `name` is "SET/MODEL", or "MODEL" within `set` (NULL for the default). Returns NULL if there is none. */
const builtin_model *builtin_model_named(const char *set, const char *name);

/* The same, but "default" is the role's own, and a finder "MODEL" is "MODEL-eyes" if there is one. */
const builtin_model *builtin_model_for(const char *set, const char *name, model_role role);

/* Loads a built-in model or, failing that, the file `name`. `id`, if not NULL, gets a hash of its bytes. */
limbus_status model_load(const char *set, const char *name, nn_graph *graph, uint64_t *id);
