/* The command line of `limbus train`. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

typedef struct {
    const char *input, *masks, *data, *out, *preview, *plot, *device;
    bool has_recipe; /* `input` is one, rather than a manifest or a folder */
    json_t *given;   /* the recipe's fields that options set; release with json_decref */
    json_t *summary; /* empty, for the result to be gathered in; release likewise */
} train_arguments;

train_arguments parse_train_arguments(int argc, char **argv);
