#include "image/sample.h"

#include <string.h>

#include "base/cpu.h"
#include "base/maths.h"

/* The arithmetic before and after the look-ups vectorises. They cannot, so they do no more than copy two pairs. */
typedef struct {
    int corners[MOST_SAMPLES];
    float across[MOST_SAMPLES], down[MOST_SAMPLES];
} places;

static ALWAYS_INLINE void find_places(int side, const float *x, const float *y, int count, places *restrict p) {
    const float last = (float)(side - 1);
    for (int i = 0; i < count; i++) {
        const float across = clamp(x[i], 0, last), down = clamp(y[i], 0, last);
        const int column = min_int((int)across, side - 2), row = min_int((int)down, side - 2);
        p->corners[i] = row * side + column;
        p->across[i] = across - (float)column;
        p->down[i] = down - (float)row;
    }
}

static ALWAYS_INLINE void copy_pairs(const char *pixels, const size_t size, int side, const places *p, int count,
                                     char *restrict above, char *restrict below) {
    const char *next_row = pixels + side * size;
#pragma GCC unroll 4
    for (int i = 0; i < count; i++) {
        ptrdiff_t corner = p->corners[i];
        __asm__("" : "+r"(corner)); /* or the compiler builds vectors a lane at a time, which is slower */
        memcpy(above + 2 * size * i, pixels + corner * size, 2 * size);
        memcpy(below + 2 * size * i, next_row + corner * size, 2 * size);
    }
}

#define SAMPLE(type)                                                                                                   \
    places p;                                                                                                          \
    type above[MOST_SAMPLES][2], below[MOST_SAMPLES][2];                                                               \
    find_places(side, x, y, count, &p);                                                                                \
    copy_pairs((const char *)pixels, sizeof(type), side, &p, count, (char *)above, (char *)below);                     \
    for (int i = 0; i < count; i++)                                                                                    \
    values[i] = mix(mix(above[i][0], above[i][1], p.across[i]), mix(below[i][0], below[i][1], p.across[i]), p.down[i])

VECTORISED void sample_floats(const float *pixels, int side, const float *x, const float *y, int count, float *values) {
    SAMPLE(float);
}

VECTORISED void sample_bytes(const int8_t *pixels, int side, const float *x, const float *y, int count, float *values) {
    SAMPLE(int8_t);
}
