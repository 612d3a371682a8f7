/* The state of an unfinished run: its step, weights and optimiser moments, in this machine's byte order. */
#pragma once

#include "lab/optimiser.h"

limbus_status checkpoint_save(const char *path, uint64_t recipe_fingerprint, const nn_graph *graph, const optimiser *o);
/* Does nothing if there is no such file. Refuses one that is damaged or from another recipe. */
limbus_status checkpoint_resume(const char *path, uint64_t recipe_fingerprint, nn_graph *graph, optimiser *o);
