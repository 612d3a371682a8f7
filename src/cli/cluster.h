/* The processes that mpirun started for one command, each with a share of the gallery. Without mpirun there is one.
 * Every rank makes the same calls in the same order, and they fail together. Rank 0 alone prints. */
#pragma once

#include "base/file.h"
#include "cli/common/gallery_options.h"
#include "cli/common/inputs.h"
#include "cli/mpi/module.h"
#include "gallery/cipher.h"

typedef struct {
    const mpi_module *mpi; /* NULL if there is one rank */
    int rank, ranks;
    int64_t messages;
    limbus_status failure; /* that every rank knows of */
    secret_key key;        /* follows from the gallery's */
    limbus_engine *engine;
    limbus_gallery *gallery;
} cluster;

/* Before the options are parsed: the ranks on one machine divide its cores. */
void cluster_share_cores(void);

/* Opens the engine and the gallery, and loads this rank's share. Close the cluster even after a failure. */
limbus_status cluster_open(const inputs *in, gallery_options *options, cluster *c);
/* Reports a failure, and returns the process's exit status: only rank 0's may be other than EXIT_OK. */
int cluster_close(cluster *c, limbus_status status, int exit_status);

/* Gives every rank the bytes of all, in order of rank; they travel encrypted. If any rank's `outcome` is a failure,
 * all return the first, with its message. */
limbus_status cluster_gather(cluster *c, limbus_status outcome, const void *own, size_t size, byte_buffer *all);
/* Replaces the bytes with rank 0's. */
limbus_status cluster_agree(cluster *c, limbus_status outcome, void *bytes, size_t size);
