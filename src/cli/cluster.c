#include "cli/cluster.h"

#include <dlfcn.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/maths.h"
#include "base/status.h"
#include "gallery/state.h"

/* What mpirun tells its processes; 1 without it. */
static int from_mpirun(const char *name) {
    const char *text = getenv(name);
    return text ? max_int((int)strtol(text, NULL, 10), 1) : 1;
}

void cluster_share_cores(void) {
    const int neighbours = from_mpirun("OMPI_COMM_WORLD_LOCAL_SIZE");
    if (neighbours > 1 && !getenv("OMP_NUM_THREADS"))
        omp_set_num_threads(clamp_int((int)sysconf(_SC_NPROCESSORS_ONLN) / neighbours, 1, omp_get_max_threads()));
}

static limbus_status join(cluster *c) {
    char path[PATH_MAX];
    TRY(path_beside_code(MPI_MODULE, path));
    void *library = dlopen(path, RTLD_NOW | RTLD_GLOBAL); /* Open MPI's own modules need its symbols */
    c->mpi = library ? dlsym(library, "limbus_module") : NULL;
    if (!c->mpi)
        return FAIL(LIMBUS_FILE_ERROR, "mpirun needs the package limbus-mpi: %s", dlerror());
    c->mpi->join(&c->rank, &c->ranks);
    return LIMBUS_OK;
}

static limbus_status derive_own_key(limbus_gallery *g, void *key) {
    *(secret_key *)key = derive_key(&g->key.master, FOR_WORK);
    return LIMBUS_OK;
}

static limbus_status load_share(const inputs *in, gallery_options *options, cluster *c) {
    options->settings.share = c->rank;
    options->settings.shares = c->ranks;
    TRY(limbus_engine_open(&in->settings, &c->engine));
    TRY(c->rank == 0 ? gallery_options_open(options, c->engine, &c->gallery)
                     : limbus_gallery_open(c->engine, options->location, &options->settings, &c->gallery));
    TRY(transact(c->gallery, READING, derive_own_key, &c->key));
    return limbus_gallery_load(c->gallery);
}

limbus_status cluster_open(const inputs *in, gallery_options *options, cluster *c) {
    *c = (cluster){.ranks = 1};
    if (from_mpirun("OMPI_COMM_WORLD_SIZE") > 1)
        TRY(join(c));
    return cluster_agree(c, load_share(in, options, c), &(char){0}, 1);
}

int cluster_close(cluster *c, limbus_status status, int exit_status) {
    if (c->rank == 0 && status)
        exit_status = report_error(NULL);
    exit_status = gallery_finish(c->gallery, c->rank == 0 ? exit_status : EXIT_OK);
    limbus_engine_close(c->engine);
    explicit_bzero(&c->key, sizeof c->key);
    if (c->mpi)
        c->mpi->leave();
    return exit_status;
}

/* What every rank learns of each one's message before it is sent. */
typedef struct {
    limbus_status outcome;
    size_t size;
} envelope;

typedef struct {
    int *sizes, *offsets;
    envelope *envelopes;
} post;

/* Sends each rank's message, of the size in its envelope, and returns them all. */
static uint8_t *exchange(const cluster *c, const post *p, const void *own) {
    size_t total = 0;
    for (int r = 0; r < c->ranks; total += p->envelopes[r++].size) {
        p->sizes[r] = (int)p->envelopes[r].size;
        p->offsets[r] = (int)total;
    }
    if (total > INT_MAX)
        return NULL;
    uint8_t *all = or_exit(malloc(total + 1));
    c->mpi->gather(own, p->sizes[c->rank], all, p->sizes, p->offsets);
    return all;
}

static limbus_status open_messages(const cluster *c, const post *p, const uint8_t *sealed, byte_buffer *all) {
    for (int r = 0; r < c->ranks; r++)
        if (p->envelopes[r].outcome)
            return FAIL(p->envelopes[r].outcome, "rank %d: %.*s", r, p->sizes[r], sealed + p->offsets[r]);
    all->data = or_exit(malloc((size_t)p->offsets[c->ranks - 1] + p->sizes[c->ranks - 1]));
    for (int r = 0; r < c->ranks; all->size += p->sizes[r++] - CIPHER_OVERHEAD)
        if (!decrypt_record(&c->key, RECORD_MESSAGE, c->messages + r, sealed + p->offsets[r], p->sizes[r],
                            all->data + all->size))
            return FAIL(LIMBUS_WRONG_KEY, "rank %d has another gallery or key than rank %d", r, c->rank);
    return LIMBUS_OK;
}

static limbus_status gather_ranks(cluster *c, limbus_status outcome, const void *own, size_t size, byte_buffer *all) {
    const post p = {or_exit(calloc(c->ranks, sizeof(int))), or_exit(calloc(c->ranks, sizeof(int))),
                    or_exit(calloc(c->ranks, sizeof(envelope)))};
    envelope envelope_of_own;
    memset(&envelope_of_own, 0, sizeof envelope_of_own);
    envelope_of_own.outcome = outcome;
    envelope_of_own.size = outcome ? strlen(limbus_last_error()) : size + CIPHER_OVERHEAD;
    for (int r = 0; r < c->ranks; r++)
        p.offsets[r] = r * (p.sizes[r] = sizeof(envelope));
    c->mpi->gather(&envelope_of_own, sizeof(envelope), p.envelopes, p.sizes, p.offsets);

    uint8_t *message = or_exit(outcome ? (void *)strdup(limbus_last_error()) : malloc(envelope_of_own.size));
    if (!outcome)
        encrypt_record(&c->key, RECORD_MESSAGE, c->messages + c->rank, own, size, message);
    uint8_t *sealed = exchange(c, &p, message);
    const limbus_status status =
        sealed ? open_messages(c, &p, sealed, all) : FAIL(LIMBUS_TOO_LARGE, "one round found over 2 GiB of results");
    c->messages += c->ranks;
    free(sealed);
    free(message);
    free(p.sizes);
    free(p.offsets);
    free(p.envelopes);
    return status;
}

limbus_status cluster_gather(cluster *c, limbus_status outcome, const void *own, size_t size, byte_buffer *all) {
    *all = (byte_buffer){0};
    TRY(c->failure);
    if (c->mpi) {
        outcome = gather_ranks(c, outcome, own, size, all);
    } else if (!outcome) {
        *all = (byte_buffer){or_exit(malloc(size + 1)), size};
        if (size)
            memcpy(all->data, own, size);
    }
    if (outcome) {
        free(all->data);
        *all = (byte_buffer){0};
    }
    return c->failure = outcome;
}

limbus_status cluster_agree(cluster *c, limbus_status outcome, void *bytes, size_t size) {
    byte_buffer all;
    TRY(cluster_gather(c, outcome, bytes, c->rank == 0 ? size : 0, &all));
    memcpy(bytes, all.data, size);
    free(all.data);
    return LIMBUS_OK;
}
