/* A thread and a workspace for each core. Jobs are served in the order in which they came, so that time and memory for
 * images stay bounded however many clients there are. */
#pragma once

#include "limbus/limbus.h"

typedef struct workers workers;
typedef void worker_job(void *context, limbus_workspace *workspace);

/* Close them even after a failure. */
limbus_status workers_open(const limbus_engine *engine, int count, workers **w);
void workers_close(workers *w);
/* Returns when the job is done. */
void workers_run(workers *w, worker_job *job, void *context);
