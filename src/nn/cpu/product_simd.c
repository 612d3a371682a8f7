/* The product kernel on the compiler's vector types. Compiled once for each instruction set. */
#ifdef __AVX512F__
#include <immintrin.h>
#endif

#include "base/maths.h"
#include "base/simd.h"
#include "nn/cpu/product.h"

/* A tile keeps its sums in registers: up to MAX_VECTORS vectors of channels for each of its cells. */
enum { LANES = VECTOR_BYTES / sizeof(float), MAX_VECTORS = 3, MAX_CELLS = 8 };

typedef float floats __attribute__((vector_size(VECTOR_BYTES), aligned(4), may_alias));
typedef int ints __attribute__((vector_size(VECTOR_BYTES)));

/* Enough independent sums to hide the multiply-add's latency, and few enough to stay in registers. */
static ALWAYS_INLINE int cells_of_tile(int vectors) {
    return VECTOR_REGISTERS >= 32 || vectors == 1 ? MAX_CELLS : 4;
}

static ALWAYS_INLINE floats rectified(floats values) {
    return (floats)((ints)values & (values > 0));
}

/* The last channels of a cell, when they do not fill a vector. */
#ifdef __AVX512F__
static ALWAYS_INLINE void store_part(const nn_product *p, ptrdiff_t at, const floats *sums, int lanes) {
    const __mmask16 wanted = (1u << lanes) - 1;
    floats values = *sums;
    if (p->addend)
        values += (floats)_mm512_maskz_loadu_ps(wanted, p->addend + at);
    if (p->relu)
        values = rectified(values);
    _mm512_mask_storeu_ps(p->out + at, wanted, (__m512)values);
}
#else
static void store_part(const nn_product *p, ptrdiff_t at, const floats *sums, int lanes) {
    for (int lane = 0; lane < lanes; lane++) {
        const float value = (*sums)[lane] + (p->addend ? p->addend[at + lane] : 0);
        p->out[at + lane] = p->relu ? max_float(value, 0) : value;
    }
}
#endif

static ALWAYS_INLINE void store(const nn_product *p, ptrdiff_t at, floats sums, int lanes) {
    if (lanes < LANES) {
        const floats spilled = sums;
        store_part(p, at, &spilled, lanes);
        return;
    }
    if (p->addend)
        sums += *(const floats *)(p->addend + at);
    *(floats *)(p->out + at) = p->relu ? rectified(sums) : sums;
}

static ALWAYS_INLINE void multiply_tile(const nn_product *p, const float *const *a, const ptrdiff_t *out, int filled,
                                        int channel, const int vectors) {
    const int cells = cells_of_tile(vectors);
    floats sums[MAX_CELLS][MAX_VECTORS];
    UNROLLED for (int v = 0; v < vectors; v++) {
        const floats bias = p->bias ? *(const floats *)(p->bias + channel + v * LANES) : (floats){0};
        UNROLLED for (int cell = 0; cell < cells; cell++) sums[cell][v] = bias;
    }
    const float *b = p->b + channel;
    for (int run = 0; run < p->runs; run++) {
        ptrdiff_t at = run * p->a_run;
#pragma GCC unroll 2
        for (int step = p->steps; step > 0; step--, at += p->a_step, b += p->channels) {
            UNROLLED for (int cell = 0; cell < cells; cell++) {
                UNROLLED for (int v = 0; v < vectors; v++) sums[cell][v] += a[cell][at] * ((const floats *)b)[v];
            }
        }
    }
    UNROLLED for (int cell = 0; cell < cells; cell++) {
        UNROLLED for (int v = 0; v < vectors; v++) {
            const int first = channel + v * LANES;
            if (cell < filled)
                store(p, out[cell] + first, sums[cell][v], p->channels - first);
        }
    }
}

/* All cells, for `vectors` vectors of channels. Tiles run on across rows, so narrow tensors fill them too. */
static ALWAYS_INLINE void multiply_channels(const nn_product *product, int channel, const int vectors) {
    const nn_product p = *product; /* a copy that stores cannot alias */
    const int cells = cells_of_tile(vectors);
    int row = 0, column = 0;
    for (int left = p.rows * p.columns; left > 0; left -= cells) {
        const float *a[MAX_CELLS];
        ptrdiff_t out[MAX_CELLS];
        UNROLLED for (int cell = 0; cell < cells; cell++) {
            a[cell] = p.a + row * p.a_row + column * p.a_column;
            out[cell] = row * p.out_row + column * p.out_column;
            if (cell + 1 < left && ++column == p.columns) { /* a short tile repeats its last cell */
                column = 0;
                row++;
            }
        }
        multiply_tile(&p, a, out, left, channel, vectors);
    }
}

void FOR_THIS_ISA(nn_product)(const nn_product *p) {
    for (int channel = 0; channel < p->channels;) {
        const int left = (p->channels - channel + LANES - 1) / LANES;
        const int vectors = left == 4 ? 2 : min_int(left, MAX_VECTORS); /* 2 + 2 beats 3 + 1 */
        if (vectors == 1)
            multiply_channels(p, channel, 1);
        else if (vectors == 2)
            multiply_channels(p, channel, 2);
        else
            multiply_channels(p, channel, 3);
        channel += vectors * LANES;
    }
}
