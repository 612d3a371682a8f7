#include "iris/texture.h"

#include "iris/segment.h"

/* All is measured on a thumbnail in which the iris has this radius, so that the limits hold at any size. */
enum { RADIUS = 24, SIDE = 54, FINE = 1, MIDDLE = 2, COARSE = 3 };

static float laplacian(const float *centre, int lag) {
    return 4 * centre[0] - centre[-lag] - centre[lag] - centre[-lag * SIDE] - centre[lag * SIDE];
}

/* The nearest pixel that has `reach` pixels of the image on every side. */
static const uint8_t *inner_pixel(const limbus_image *image, float x, float y, int reach) {
    return image_row(image, clamp_int((int)y, reach, image->height - 1 - reach)) +
           clamp_int((int)x, reach, image->width - 1 - reach);
}

/* The fourth moment of a signal, from the moments of it plus Gaussian noise. The fourth favours strong edges. */
static float edge_strength(float squares, float fourths, float noise_power) {
    return fourths - 6 * squares * noise_power + 3 * square(noise_power);
}

texture measure_texture(resampler *memory, const limbus_image *image, const limbus_segmentation *s) {
    const window view = window_centred(s->iris.circle.x, s->iris.circle.y, s->iris.circle.r / RADIUS, SIDE, SIDE);
    const int reach = max_int((int)(view.scale / 2 + 0.5f), 1); /* in the image, half a thumbnail pixel */
    const ptrdiff_t row = image->stride;
    float thumbnail[SIDE * SIDE];
    const pixel_box box = resample(memory, image, view, thumbnail);
    if (min_int(image->width, image->height) <= 2 * reach)
        return (texture){0};
    bool usable[SIDE * SIDE];
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++)
            usable[y * SIDE + x] =
                map_at(s, s->maps.usable, view.left + (float)x * view.scale, view.top + (float)y * view.scale) > 0;

    float squares[2] = {0}, fourths[2] = {0}, pattern = 0, noise = 0;
    int everywhere = 0, on_iris = 0, flat = 0;
    for (int y = box.y0 + COARSE; y < box.y1 - COARSE; y++)
        for (int x = box.x0 + COARSE; x < box.x1 - COARSE; x++, everywhere++) {
            const int i = y * SIDE + x;
            for (int k = 0; k < 2; k++) {
                const float power = square(laplacian(&thumbnail[i], k ? COARSE : FINE));
                squares[k] += power;
                fourths[k] += square(power);
            }
            if (usable[i] && usable[i - COARSE] && usable[i + COARSE] && usable[i - COARSE * SIDE] &&
                usable[i + COARSE * SIDE]) {
                pattern += fabsf(laplacian(&thumbnail[i], MIDDLE));
                const float across = (float)x + (float)(y % 4) / 4; /* staggered, not to fall in step with a grid */
                const float down = (float)y + (float)(x % 4) / 4;
                const uint8_t *p =
                    inner_pixel(image, view.left + across * view.scale, view.top + down * view.scale, reach);
                noise += fabsf((float)(4 * p[0] - p[-1] - p[1] - p[-row] - p[row]));
                flat += p[0] == p[reach] && p[0] == p[reach * row];
                on_iris++;
            }
        }
    if (on_iris == 0)
        return (texture){0};
    pattern /= (float)on_iris;
    noise /= (float)on_iris * max_float(view.scale, 1); /* what averaging leaves of it in the thumbnail */
    const float noise_power = PI / 2 * square(noise), share = 1 / (float)everywhere;
    const float fine = edge_strength(squares[0] * share, fourths[0] * share, noise_power);
    const float coarse = edge_strength(squares[1] * share, fourths[1] * share, noise_power);
    return (texture){pattern, pattern / (noise + 0.05f), sqrtf(sqrtf(clamp(fine / (coarse + 1), 0, 1))),
                     (float)flat / (float)on_iris};
}
