#include "iris/texture.h"

#include "base/cpu.h"
#include "iris/segment.h"

/* All is measured on a thumbnail in which the iris has this radius, so that the limits hold at any size. */
enum { RADIUS = 24, SIDE = 54, FINE = 1, MIDDLE = 2, COARSE = 3 };

static ALWAYS_INLINE float laplacian(const float *centre, int lag) {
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

static void mark_usable(const limbus_segmentation *s, window view, bool *usable) {
    enum { ROWS = 9, POINTS = ROWS * SIDE };
    float x[POINTS], y[POINTS], logits[POINTS];
    for (int top = 0; top < SIDE; top += ROWS) {
        for (int row = 0; row < ROWS; row++)
            for (int column = 0; column < SIDE; column++) {
                x[row * SIDE + column] = view.left + (float)column * view.scale;
                y[row * SIDE + column] = view.top + (float)(top + row) * view.scale;
            }
        map_at_points(s, s->maps.usable, x, y, POINTS, logits);
        for (int i = 0; i < POINTS; i++)
            usable[top * SIDE + i] = logits[i] > 0;
    }
}

/* Of the Laplacian at one lag, over `box`. */
VECTORISED static float strength_at(const float *thumbnail, pixel_box box, int lag, float noise_power) {
    float squares[SIDE] = {0}, fourths[SIDE] = {0}, square_sum = 0, fourth_sum = 0;
    for (int y = box.y0; y < box.y1; y++)
        for (int x = box.x0; x < box.x1; x++) {
            const float power = square(laplacian(&thumbnail[y * SIDE + x], lag));
            squares[x] += power;
            fourths[x] += square(power);
        }
    for (int x = 0; x < SIDE; x++) {
        square_sum += squares[x];
        fourth_sum += fourths[x];
    }
    const float share = 1 / (float)((box.x1 - box.x0) * (box.y1 - box.y0));
    return edge_strength(square_sum * share, fourth_sum * share, noise_power);
}

texture measure_texture(resampler *memory, const limbus_image *image, const limbus_segmentation *s) {
    const window view = window_centred(s->iris.circle.x, s->iris.circle.y, s->iris.circle.r / RADIUS, SIDE, SIDE);
    const int reach = max_int((int)(view.scale / 2 + 0.5f), 1); /* in the image, half a thumbnail pixel */
    const ptrdiff_t row = image->stride;
    float thumbnail[SIDE * SIDE];
    const pixel_box whole = resample(memory, image, view, thumbnail);
    const pixel_box box = {whole.x0 + COARSE, whole.y0 + COARSE, whole.x1 - COARSE, whole.y1 - COARSE};
    if (min_int(image->width, image->height) <= 2 * reach)
        return (texture){0};
    bool usable[SIDE * SIDE];
    mark_usable(s, view, usable);

    float pattern = 0, noise = 0;
    int on_iris = 0, flat = 0;
    for (int y = box.y0; y < box.y1; y++)
        for (int x = box.x0; x < box.x1; x++) {
            const int i = y * SIDE + x;
            if (usable[i] && usable[i - COARSE] && usable[i + COARSE] && usable[i - COARSE * SIDE] &&
                usable[i + COARSE * SIDE]) {
                pattern += fabsf(laplacian(&thumbnail[i], MIDDLE));
                const float across = (float)x + (float)(y % 4) / 4; /* staggered, not to fall in step with a grid */
                const float down = (float)y + (float)(x % 4) / 4;
                const uint8_t *p =
                    inner_pixel(image, view.left + across * view.scale, view.top + down * view.scale, reach);
                noise += fabsf((float)(4 * p[0] - p[-1] - p[1] - p[-row] - p[row]));
                flat += (p[0] == p[reach]) & (p[0] == p[reach * row]);
                on_iris++;
            }
        }
    if (on_iris == 0)
        return (texture){0};
    pattern /= (float)on_iris;
    noise /= (float)on_iris * max_float(view.scale, 1); /* what averaging leaves of it in the thumbnail */
    const float noise_power = PI / 2 * square(noise);
    const float fine = strength_at(thumbnail, box, FINE, noise_power);
    const float coarse = strength_at(thumbnail, box, COARSE, noise_power);
    return (texture){pattern, pattern / (noise + 0.05f), sqrtf(sqrtf(clamp(fine / (coarse + 1), 0, 1))),
                     (float)flat / (float)on_iris};
}
