#include "server/workers.h"

#include <omp.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "base/status.h"

typedef struct ticket {
    worker_job *job;
    void *context;
    sem_t done;
    STAILQ_ENTRY(ticket) next;
} ticket;

typedef struct {
    workers *pool;
    pthread_t thread;
    limbus_workspace *workspace;
} worker;

struct workers {
    pthread_mutex_t lock;
    pthread_cond_t wanted;
    STAILQ_HEAD(, ticket) queue;
    int count, busy;
    bool closing;
    worker each[];
};

static void *work(void *argument) {
    const worker *self = argument;
    workers *w = self->pool;
    pthread_mutex_lock(&w->lock);
    while (!w->closing) {
        ticket *t = STAILQ_FIRST(&w->queue);
        if (!t) {
            pthread_cond_wait(&w->wanted, &w->lock);
            continue;
        }
        STAILQ_REMOVE_HEAD(&w->queue, next);
        /* A job that has the machine to itself may search on every core. */
        omp_set_num_threads(w->busy++ || !STAILQ_EMPTY(&w->queue) ? 1 : w->count);
        pthread_mutex_unlock(&w->lock);
        t->job(t->context, self->workspace);
        sem_post(&t->done);
        pthread_mutex_lock(&w->lock);
        w->busy--;
    }
    pthread_mutex_unlock(&w->lock);
    return NULL;
}

limbus_status workers_open(const limbus_engine *engine, int count, workers **result) {
    workers *w = *result = calloc(1, sizeof *w + count * sizeof *w->each);
    if (!w)
        return FAIL_PLAIN(LIMBUS_NO_MEMORY);
    pthread_mutex_init(&w->lock, NULL);
    pthread_cond_init(&w->wanted, NULL);
    STAILQ_INIT(&w->queue);
    for (; w->count < count; w->count++) {
        worker *one = &w->each[w->count];
        one->pool = w;
        TRY(limbus_workspace_open(engine, &one->workspace));
        if (pthread_create(&one->thread, NULL, work, one) != 0) {
            limbus_workspace_close(one->workspace);
            return FAIL(LIMBUS_NO_MEMORY, "cannot start %d threads", count);
        }
    }
    return LIMBUS_OK;
}

void workers_close(workers *w) {
    if (!w)
        return;
    pthread_mutex_lock(&w->lock);
    w->closing = true;
    pthread_cond_broadcast(&w->wanted);
    pthread_mutex_unlock(&w->lock);
    for (int i = 0; i < w->count; i++) {
        pthread_join(w->each[i].thread, NULL);
        limbus_workspace_close(w->each[i].workspace);
    }
    free(w);
}

void workers_run(workers *w, worker_job *job, void *context) {
    ticket t = {.job = job, .context = context};
    sem_init(&t.done, 0, 0);
    pthread_mutex_lock(&w->lock);
    STAILQ_INSERT_TAIL(&w->queue, &t, next);
    pthread_mutex_unlock(&w->lock);
    pthread_cond_signal(&w->wanted);
    while (sem_wait(&t.done) != 0) /* a signal came */
        continue;
    sem_destroy(&t.done);
}
