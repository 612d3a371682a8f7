/* Pictures of what training sees. */
#pragma once

#include "lab/objective.h"

/* Writes a PNG sheet of samples. If `with_maps`, each has its target maps beside it, as greys; an unlabelled map is
 * left out. */
limbus_status write_preview(const objective *goal, const nn_graph *graph, bool with_maps, uint64_t seed,
                            const char *path);
