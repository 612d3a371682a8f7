#include "lab/ica.h"

#include <lapacke.h>
#include <stdlib.h>

#include "base/status.h"
#include "lab/architectures.h"

enum { PATCH = ICA_SIDE * ICA_SIDE, MAX_TRIES = 1000, ROUNDS = 200 };

typedef double patch[PATCH];
typedef double component[CODE_PLANES];

static bool is_clean(const stored_sheet *s, int top, int left) {
    const unsigned rows = (2u << (top + ICA_SIDE - 1) / CELL_SIDE) - (1u << top / CELL_SIDE);
    for (int x = left; x < left + ICA_SIDE; x++)
        if ((s->mask[x / CELL_SIDE % CODE_COLUMNS] & rows) != rows)
            return false;
    return true;
}

/* Patch number `index`: always the same one, wholly usable, and with mean 0. */
static bool cut_patch(const recipe *r, const sheet_pool *pool, int index, patch values) {
    rng random = random_stream(r->seed, index);
    for (int tries = 0; tries < MAX_TRIES; tries++) {
        const sheet_group *group = &pool->groups[random_below(&random, pool->training_count)];
        const stored_sheet *s = &group->captures[random_below(&random, CAPTURES_PER_GROUP)];
        const int top = random_below(&random, SHEET_ROWS - ICA_SIDE + 1), left = random_below(&random, SHEET_COLUMNS);
        if (!is_clean(s, top, left))
            continue;
        double sum = 0;
        for (int y = 0; y < ICA_SIDE; y++)
            for (int x = 0; x < ICA_SIDE; x++)
                sum += values[y * ICA_SIDE + x] = (double)s->values[top + y][SHEET_MARGIN + left + x] / SHEET_STEPS;
        for (int i = 0; i < PATCH; i++)
            values[i] -= sum / PATCH;
        return true;
    }
    return false;
}

static double dot(const double *a, const double *b, int count) {
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

/* The strongest principal components, each scaled to give responses of variance 1. */
static limbus_status find_whitening(const recipe *r, const sheet_pool *pool, patch *covariance, patch *whitening) {
    patch values, variances;
    for (int n = 0; n < r->samples; n++) {
        if (!cut_patch(r, pool, n, values))
            return FAIL(LIMBUS_IRIS_HIDDEN, "the sheets have too few clean patches");
        for (int i = 0; i < PATCH; i++)
            for (int j = 0; j < PATCH; j++)
                covariance[i][j] += values[i] * values[j] / r->samples;
    }
    /* Read as column-major, the result has an eigenvector in each of our rows, the strongest last. */
    if (LAPACKE_dsyev(LAPACK_COL_MAJOR, 'V', 'U', PATCH, covariance[0], PATCH, variances) != 0)
        return FAIL(LIMBUS_BAD_ARGUMENT, "the patches' covariance could not be decomposed");
    for (int k = 0; k < r->channels[0]; k++)
        for (int i = 0; i < PATCH; i++)
            whitening[k][i] = covariance[PATCH - 1 - k][i] / sqrt(variances[PATCH - 1 - k]);
    return LIMBUS_OK;
}

/* Replaces W = U S V' by U V', the nearest rotation. */
static void make_orthogonal(component *w, int filters) {
    component u[CODE_PLANES], vt[CODE_PLANES], singular, unused;
    LAPACKE_dgesvd(LAPACK_ROW_MAJOR, 'A', 'A', filters, filters, w[0], CODE_PLANES, singular, u[0], CODE_PLANES, vt[0],
                   CODE_PLANES, unused);
    for (int i = 0; i < filters; i++)
        for (int j = 0; j < filters; j++) {
            w[i][j] = 0;
            for (int k = 0; k < filters; k++)
                w[i][j] += u[i][k] * vt[k][j];
        }
}

/* Symmetric FastICA (Hyvarinen, 1999): w <- mean(z g(w.z)) - mean(g'(w.z)) w, with g = tanh. */
static void find_rotation(const component *whitened, int count, int filters, component *w) {
    for (int round = 0; round < ROUNDS; round++) {
        for (int k = 0; k < filters; k++) {
            component pull = {0};
            double slope = 0;
            for (int n = 0; n < count; n++) {
                const double g = tanhf((float)dot(w[k], whitened[n], filters));
                slope += 1 - g * g;
                for (int j = 0; j < filters; j++)
                    pull[j] += g * whitened[n][j];
            }
            for (int j = 0; j < filters; j++)
                w[k][j] = (pull[j] - slope * w[k][j]) / count;
        }
        make_orthogonal(w, filters);
    }
}

limbus_status learn_ica_filters(const recipe *r, const sheet_pool *pool, nn_graph *graph) {
    const int filters = r->channels[0];
    if (filters > CODE_PLANES || r->samples < PATCH)
        return FAIL(LIMBUS_BAD_ARGUMENT, "ICA takes at most %d channels, and at least %d samples", CODE_PLANES, PATCH);
    patch whitening[CODE_PLANES], values, *covariance = calloc(PATCH, sizeof(patch));
    component rotation[CODE_PLANES] = {0}, *whitened = calloc(r->samples, sizeof(component));
    const limbus_status status =
        covariance && whitened ? find_whitening(r, pool, covariance, whitening) : FAIL_PLAIN(LIMBUS_NO_MEMORY);
    if (!status) {
        for (int n = 0; n < r->samples && cut_patch(r, pool, n, values); n++)
            for (int k = 0; k < filters; k++)
                whitened[n][k] = dot(whitening[k], values, PATCH);
        for (int k = 0; k < filters; k++)
            rotation[k][k] = 1;
        find_rotation(whitened, r->samples, filters, rotation);
        for (int i = 0; i < PATCH * filters; i++) {
            double weight = 0;
            for (int j = 0; j < filters; j++)
                weight += rotation[i % filters][j] * whitening[j][i / filters];
            graph->weights[graph->nodes[1].weights + i] = (float)weight;
        }
    }
    free(covariance);
    free(whitened);
    return status;
}
