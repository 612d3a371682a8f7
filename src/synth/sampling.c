#include "synth/sampling.h"

#include <string.h>

#include "image/image.h"

VECTORISED void points_of_pixels(const canvas *c, int first, affine to_image, point_run *points) {
    const int count = points->count = min_int(c->size - first, POINT_RUN);
    const float *u = c->u + first, *v = c->v + first;
#pragma omp simd
    for (int i = 0; i < count; i++) {
        points->x[i] = to_image.xx * u[i] + to_image.xy * v[i] + to_image.dx;
        points->y[i] = to_image.yx * u[i] + to_image.yy * v[i] + to_image.dy;
    }
}

/* Only the fetching is scalar: for each point, a pair of pixels from each of two rows. */
static ALWAYS_INLINE void add_bilinear(limbus_image image, const point_run *points, float dx, float dy, float gain,
                                       float *restrict sums) {
    const int count = points->count, stride = (int)image.stride;
    int offsets[POINT_RUN];
    uint16_t above[POINT_RUN], below[POINT_RUN];
    float across[POINT_RUN], down[POINT_RUN];
#pragma omp simd
    for (int i = 0; i < count; i++) {
        const float x = clamp(points->x[i] + dx, 0, (float)(image.width - 1));
        const float y = clamp(points->y[i] + dy, 0, (float)(image.height - 1));
        const int left = min_int((int)x, image.width - 2), top = min_int((int)y, image.height - 2);
        offsets[i] = top * stride + left;
        across[i] = x - (float)left;
        down[i] = y - (float)top;
    }
#pragma GCC unroll 4
    for (int i = 0; i < count; i++) {
        memcpy(&above[i], image.pixels + offsets[i], 2);
        memcpy(&below[i], image.pixels + offsets[i] + stride, 2);
    }
#pragma omp simd
    for (int i = 0; i < count; i++)
        sums[i] += gain * mix(mix((float)(above[i] & 255), (float)(above[i] >> 8), across[i]),
                              mix((float)(below[i] & 255), (float)(below[i] >> 8), across[i]), down[i]);
}

VECTORISED void sample_points(const limbus_image *image, const point_run *points, float side, float *means) {
    const int taps = clamp_int((int)(side + 0.6f), 1, 4);
    const float spacing = side / (float)taps, first = (spacing - side) / 2;
    memset(means, 0, points->count * sizeof *means);
    if (image->width < 2 || image->height < 2)
        return;
    for (int row = 0; row < taps; row++)
        for (int column = 0; column < taps; column++)
            add_bilinear(*image, points, first + spacing * (float)column, first + spacing * (float)row,
                         1 / (255.0f * (float)(taps * taps)), means);
}
