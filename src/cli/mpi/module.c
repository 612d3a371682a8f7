#include "cli/mpi/module.h"

#include <mpi.h>

static void join(int *rank, int *ranks) {
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &(int){0});
    MPI_Comm_rank(MPI_COMM_WORLD, rank);
    MPI_Comm_size(MPI_COMM_WORLD, ranks);
}

static void gather(const void *own, int size, void *all, const int *sizes, const int *offsets) {
    MPI_Allgatherv(own, size, MPI_BYTE, all, sizes, offsets, MPI_BYTE, MPI_COMM_WORLD);
}

static void leave(void) {
    MPI_Finalize();
}

__attribute__((visibility("default"))) const mpi_module limbus_module = {join, gather, leave};
