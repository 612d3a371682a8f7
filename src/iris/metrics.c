#include "iris/metrics.h"

#include <stdlib.h>

#include "base/cpu.h"
#include "iris/find.h"
#include "iris/segment.h"

enum {
    PUPIL,
    INNER_IRIS,
    OUTER_IRIS,
    SCLERA,
    SCLERA_WEST,
    SCLERA_EAST,
    WHOLE_IRIS,
    ZONES,
    GREYS = 256,
    SAMPLES_PER_RADIUS = 40
};

typedef int histogram[GREYS];

typedef struct {
    histogram zones[ZONES];
    int ring, usable;         /* samples between the two boundaries, and those of them that are usable */
    limbus_point least, most; /* the bounds of the iris between the lids */
} survey;

static int total_of(const histogram h) {
    int total = 0;
    for (int grey = 0; grey < GREYS; grey++)
        total += h[grey];
    return total;
}

static float median_of(const histogram h) {
    int grey = 0;
    for (int left = (total_of(h) + 1) / 2 - h[0]; left > 0; left -= h[grey])
        grey++;
    return (float)grey;
}

static float moment_of(const histogram h, float about, int power) {
    float sum = 0;
    for (int grey = 0; grey < GREYS; grey++)
        sum += (float)h[grey] * (power == 1 ? (float)grey - about : square((float)grey - about));
    return sum / (float)max_int(total_of(h), 1);
}

/* The maps cover the iris alone. Beside it, take the lids to be open where they are just inside the limbus, on the
 * same row; but only in a band a little below the middle, clear of the lids' curve and the upper lashes. */
static bool sclera_shows(const limbus_segmentation *s, float x, float y) {
    const limbus_circle iris = s->iris.circle;
    const float down = (y - iris.y) / iris.r;
    return down > -0.15f && down < 0.35f &&
           map_at(s, s->maps.usable, iris.x + copysignf(iris.r * sqrtf(0.75f - down * down), x - iris.x), y) > 0;
}

static void survey_point(const limbus_image *image, const limbus_segmentation *s, int column, int row, survey *out) {
    const limbus_circle pupil = s->pupil.circle, iris = s->iris.circle;
    const float x = (float)column, y = (float)row, middle = (pupil.r + iris.r) / 2;
    const float from_pupil = length(x - pupil.x, y - pupil.y), from_iris = length(x - iris.x, y - iris.y);
    const bool in_ring = from_pupil > pupil.r && from_iris < iris.r;
    out->ring += in_ring;
    if (column < 0 || row < 0 || column >= image->width || row >= image->height || from_iris > 1.2f * iris.r)
        return;
    const uint8_t grey = image_row(image, row)[column];
    if (from_pupil < 0.8f * pupil.r) {
        out->zones[PUPIL][grey]++;
    } else if (from_iris > 1.1f * iris.r) {
        const bool shows = sclera_shows(s, x, y);
        out->zones[SCLERA][grey] += shows;
        out->zones[x < iris.x ? SCLERA_WEST : SCLERA_EAST][grey] += shows;
    } else if (map_at(s, s->maps.between_lids, x, y) > 0) {
        out->least = (limbus_point){min_float(out->least.x, x), min_float(out->least.y, y)};
        out->most = (limbus_point){max_float(out->most.x, x), max_float(out->most.y, y)};
        if (in_ring && map_at(s, s->maps.usable, x, y) > 0) {
            out->usable++;
            out->zones[WHOLE_IRIS][grey]++;
            if (from_pupil > 1.1f * pupil.r && from_iris < 0.9f * iris.r)
                out->zones[from_pupil < middle ? INNER_IRIS : OUTER_IRIS][grey]++;
        }
    }
}

/* The deviation is about each side's own mean: a lamp to one side is no noise. */
static float sclera_snr(const survey *found) {
    const int total = total_of(found->zones[SCLERA]);
    if (total == 0)
        return 0;
    float variance = 0;
    for (int side = SCLERA_WEST; side <= SCLERA_EAST; side++)
        variance += moment_of(found->zones[side], moment_of(found->zones[side], 0, 1), 2) *
                    (float)total_of(found->zones[side]) / (float)total;
    const float contrast = moment_of(found->zones[SCLERA], 0, 1) - moment_of(found->zones[WHOLE_IRIS], 0, 1);
    return contrast / sqrtf(max_float(variance, 1)); /* clipped white has no variance at all */
}

static float circularity(const limbus_boundary *pupil) {
    enum { HARMONICS = 16 };
    float radii[BOUNDARY_POINTS], power = 0;
    limbus_point turn[BOUNDARY_POINTS];
    for (int i = 0; i < BOUNDARY_POINTS; i++) {
        radii[i] = length(pupil->points[i].x - pupil->circle.x, pupil->points[i].y - pupil->circle.y);
        turn[i] = boundary_direction(i);
    }
    for (int k = 1; k <= HARMONICS; k++) {
        float real = 0, imaginary = 0;
        for (int i = 0; i < BOUNDARY_POINTS; i++) {
            real += radii[i] * turn[k * i % BOUNDARY_POINTS].x;
            imaginary += radii[i] * turn[k * i % BOUNDARY_POINTS].y;
        }
        power += square(real) + square(imaginary);
    }
    return max_float(100 - power / BOUNDARY_POINTS, 0);
}

static float entropy_of(const limbus_image *image) {
    histogram h = {0};
    for (int y = 0; y < image->height; y++)
        for (int x = 0; x < image->width; x++)
            h[image_row(image, y)[x]]++;
    float bits = 0;
    for (int grey = 0; grey < GREYS; grey++) {
        const float share = (float)h[grey] / (float)(image->width * image->height);
        bits -= h[grey] ? share * log2f(share) : 0;
    }
    return bits;
}

VECTORISED double focus_power(const limbus_image *image) {
    enum { REACH = 4, STEP = 4 };
    static const int QUARTER[REACH + 1][REACH + 1] = {
        {0, 1, 1, 2, 2}, {1, 2, 4, 5, 5}, {1, 4, 5, 3, 0}, {2, 5, 3, -12, -24}, {2, 5, 0, -24, -40}};
    double sum = 0;
    int count = 0;
    for (int y = REACH; y < image->height - REACH; y += STEP)
        for (int x = REACH; x < image->width - REACH; x += STEP, count++) {
            int response = 0;
#pragma GCC unroll 9
            for (int down = -REACH; down <= REACH; down++)
#pragma GCC unroll 9
                for (int across = -REACH; across <= REACH; across++)
                    response +=
                        QUARTER[REACH - abs(down)][REACH - abs(across)] * image_row(image, y + down)[x + across];
            sum += (double)response * response;
        }
    return sum / max_int(count, 1);
}

/* The metrics of the picture as a whole. In a face, the picture is the eye's crop. */
static void measure_picture(const limbus_image *image, const limbus_segmentation *s, limbus_quality *q) {
    const pixel_box box = s->eye.side ? eye_box(image, &s->eye) : (pixel_box){0, 0, image->width, image->height};
    const limbus_image picture = s->eye.side ? limbus_eye_crop(image, &s->eye) : *image;
    const limbus_circle iris = s->iris.circle;
    const float sideways = min_float(iris.x - (float)box.x0, (float)box.x1 - iris.x) - iris.r;
    const float upwards = min_float(iris.y - (float)box.y0, (float)box.y1 - iris.y) - iris.r;
    const float power = square((float)focus_power(&picture));
    q->margin = 100 * clamp(min_float(sideways / (0.6f * iris.r), upwards / (0.2f * iris.r)), 0, 1);
    q->grey_scale_use = entropy_of(&picture);
    q->sharpness = 100 * power / (power + square(1800000));
}

float measure_metrics(const limbus_image *image, const limbus_segmentation *s, limbus_quality *q) {
    const limbus_circle pupil = s->pupil.circle, iris = s->iris.circle;
    const int step = max_int((int)(iris.r / SAMPLES_PER_RADIUS), 1), reach = (int)(1.2f * iris.r);
    survey found = {.least = {iris.x, iris.y}, .most = {iris.x, iris.y}};
    for (int y = -reach; y <= reach; y += step)
        for (int x = -reach; x <= reach; x += step)
            survey_point(image, s, (int)iris.x + x, (int)iris.y + y, &found);

    const float dark = median_of(found.zones[PUPIL]), inner = median_of(found.zones[INNER_IRIS]);
    const float outer = median_of(found.zones[OUTER_IRIS]), white = median_of(found.zones[SCLERA]);
    const float weber = fabsf(inner - dark) / (20 + dark);
    q->usable_area = 100 * (float)found.usable / (float)max_int(found.ring, 1);
    q->iris_sclera_contrast =
        dark >= outer || dark >= white ? 0 : 100 * fabsf(white - outer) / (white + outer - 2 * dark);
    q->iris_pupil_contrast = 100 * weber / (0.75f + weber);
    q->pupil_circularity = circularity(&s->pupil);
    q->iris_radius = iris.r;
    q->pupil_dilation = 100 * pupil.r / iris.r;
    q->concentricity = 100 * max_float(1 - length(pupil.x - iris.x, pupil.y - iris.y) / iris.r, 0);
    q->height_to_width = (found.most.y - found.least.y + (float)step) / (found.most.x - found.least.x + (float)step);
    q->snr = sclera_snr(&found);
    measure_picture(image, s, q);
    return median_of(found.zones[WHOLE_IRIS]);
}
