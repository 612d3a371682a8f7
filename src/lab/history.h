/* How a run's losses went. A run has up to STAGES equal stages; entry 0 is its start, and entry k the end of stage k.
 */
#pragma once

#include "limbus/limbus.h"

enum { STAGES = 20 };

typedef struct {
    int count; /* of finished entries */
    int best;  /* the entry with the lowest validation loss */
    float samples[STAGES + 1];
    float training[STAGES + 1];   /* the stage's mean; at the start, the first step's */
    float validation[STAGES + 1]; /* 0 where it was not measured */
} loss_history;

/* For a history with every validation loss. */
limbus_status plot_history(const loss_history *history, const char *path);
