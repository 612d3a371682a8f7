/* A lock, and a way to wait under it for a change. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

#include "base/clock.h"

typedef struct {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
} monitor;

static inline void monitor_init(monitor *m) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&m->changed, &attributes);
    pthread_condattr_destroy(&attributes);
    pthread_mutex_init(&m->mutex, NULL);
}

static inline void monitor_enter(monitor *m) {
    pthread_mutex_lock(&m->mutex);
}

static inline void monitor_leave(monitor *m) {
    pthread_mutex_unlock(&m->mutex);
}

/* Leaves, and wakes all who wait. */
static inline void monitor_leave_changed(monitor *m) {
    pthread_cond_broadcast(&m->changed);
    pthread_mutex_unlock(&m->mutex);
}

/* Returns false once `deadline`, on the clock of seconds_now, has passed. */
static inline bool monitor_wait(monitor *m, double deadline) {
    const time_t whole = (time_t)deadline;
    const struct timespec until = {whole, (long)(1e9 * (deadline - (double)whole))};
    return pthread_cond_timedwait(&m->changed, &m->mutex, &until) == 0;
}
