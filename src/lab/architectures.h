/* The graphs that a recipe can ask for: new ones with random weights, or a model to start from. */
#pragma once

#include "lab/recipe.h"

enum { ICA_SIDE = 15 };

limbus_status build_network(const recipe *r, nn_graph *graph);
/* Whether the graph's input and output are those of the default pipeline's network for the task. */
bool has_own_shapes(const nn_graph *graph, training_task task);
/* He initialisation for convolutions, and the identity for batch norm. */
void randomise_weights(nn_graph *graph, uint64_t seed);
