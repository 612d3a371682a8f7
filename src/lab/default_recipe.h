/* The recipe for someone who brings only data. */
#pragma once

#include "lab/recipe.h"

/* It fine-tunes the built-in model for the task, unless `given` names a network, which is then trained from scratch;
 * the network "default" is the built-in one's. `given` holds recipe fields that override the defaults. `data` and
 * `masks` are as listing_read takes them. */
limbus_status recipe_for_data(const char *data, const char *masks, json_t *given, recipe *r);
