/* What limbus-mpi.so offers. If a call fails, MPI itself ends every rank. */
#pragma once

#define MPI_MODULE "limbus-mpi.so"

typedef struct {
    void (*join)(int *rank, int *ranks);
    /* Each rank gives sizes[its rank] bytes, and gets those of rank r at all + offsets[r]. */
    void (*gather)(const void *own, int size, void *all, const int *sizes, const int *offsets);
    void (*leave)(void);
} mpi_module;
