#include "iris/metrics.h"

#include "base/cpu.h"
#include "image/sample.h"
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

/* What is known of the points of one row of the survey. */
typedef struct {
    float from_pupil[MOST_SAMPLES], from_iris[MOST_SAMPLES], between_lids[MOST_SAMPLES], usable[MOST_SAMPLES];
    bool sclera_shows[2]; /* to the west and to the east */
} survey_row;

static ALWAYS_INLINE void survey_point(const limbus_image *image, const limbus_segmentation *s, const survey_row *known,
                                       int i, int column, int row, survey *out) {
    const limbus_circle pupil = s->pupil.circle, iris = s->iris.circle;
    const float x = (float)column, y = (float)row, middle = (pupil.r + iris.r) / 2;
    const float from_pupil = known->from_pupil[i], from_iris = known->from_iris[i];
    const bool in_ring = from_pupil > pupil.r && from_iris < iris.r;
    out->ring += in_ring;
    if (column < 0 || row < 0 || column >= image->width || row >= image->height || from_iris > 1.2f * iris.r)
        return;
    const uint8_t grey = image_row(image, row)[column];
    if (from_pupil < 0.8f * pupil.r) {
        out->zones[PUPIL][grey]++;
    } else if (from_iris > 1.1f * iris.r) {
        const bool shows = known->sclera_shows[x >= iris.x];
        out->zones[SCLERA][grey] += shows;
        out->zones[x < iris.x ? SCLERA_WEST : SCLERA_EAST][grey] += shows;
    } else if (known->between_lids[i] > 0) {
        out->least = (limbus_point){min_float(out->least.x, x), min_float(out->least.y, y)};
        out->most = (limbus_point){max_float(out->most.x, x), max_float(out->most.y, y)};
        if (in_ring && known->usable[i] > 0) {
            out->usable++;
            out->zones[WHOLE_IRIS][grey]++;
            if (from_pupil > 1.1f * pupil.r && from_iris < 0.9f * iris.r)
                out->zones[from_pupil < middle ? INNER_IRIS : OUTER_IRIS][grey]++;
        }
    }
}

/* The step keeps a row under 200 points. */
VECTORISED static void survey_eye(const limbus_image *image, const limbus_segmentation *s, int step, survey *out) {
    const limbus_circle pupil = s->pupil.circle, iris = s->iris.circle;
    const int reach = (int)(1.2f * iris.r), count = 2 * reach / step + 1, left = (int)iris.x - reach;
    for (int row = (int)iris.y - reach; row <= (int)iris.y + reach; row += step) {
        float x[MOST_SAMPLES], y[MOST_SAMPLES];
        survey_row known;
        for (int i = 0; i < count; i++) {
            x[i] = (float)(left + i * step);
            y[i] = (float)row;
            known.from_pupil[i] = length(x[i] - pupil.x, y[i] - pupil.y);
            known.from_iris[i] = length(x[i] - iris.x, y[i] - iris.y);
        }
        map_at_points(s, s->maps.between_lids, x, y, count, known.between_lids);
        sample_bytes(s->maps.usable, SEGMENTER_SIDE, x, y, count, known.usable);
        for (int east = 0; east < 2; east++)
            known.sclera_shows[east] = sclera_shows(s, iris.x + (east ? 1.0f : -1.0f), (float)row);
        for (int i = 0; i < count; i++)
            survey_point(image, s, &known, i, left + i * step, row, out);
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
    histogram parts[4] = {0}, h; /* so that a run of one grey does not wait on one counter */
    for (int y = 0; y < image->height; y++) {
        const uint8_t *pixels = image_row(image, y);
        int x = 0;
        for (; x + 4 <= image->width; x += 4)
            for (int i = 0; i < 4; i++)
                parts[i][pixels[x + i]]++;
        for (; x < image->width; x++)
            parts[0][pixels[x]]++;
    }
    for (int grey = 0; grey < GREYS; grey++)
        h[grey] = parts[0][grey] + parts[1][grey] + parts[2][grey] + parts[3][grey];
    float bits = 0;
    for (int grey = 0; grey < GREYS; grey++) {
        const float share = (float)h[grey] / (float)(image->width * image->height);
        bits -= h[grey] ? share * log2f(share) : 0;
    }
    return bits;
}

enum { FOCUS_REACH = 4, FOCUS_STEP = 4, FOCUS_RUN = 128 };

/* The sum of the squared responses at `count` points of a row, from `first` on. The kernel is symmetric, so each of its
 * five different columns is applied down every column of pixels, which vectorises; a response is nine of those. */
static ALWAYS_INLINE int64_t focus_of_run(const uint8_t *first, ptrdiff_t row, int count) {
    static const int16_t QUARTER[FOCUS_REACH + 1][FOCUS_REACH + 1] = {/* from the centre outwards */
                                                                      {-40, -24, 0, 5, 2},
                                                                      {-24, -12, 3, 5, 2},
                                                                      {0, 3, 5, 4, 1},
                                                                      {5, 5, 4, 2, 1},
                                                                      {2, 2, 1, 1, 0}};
    int16_t columns[FOCUS_REACH + 1][FOCUS_STEP * FOCUS_RUN + 2 * FOCUS_REACH];
    const uint8_t *p = first - FOCUS_REACH;
#pragma omp simd
    for (int x = 0; x <= FOCUS_STEP * (count - 1) + 2 * FOCUS_REACH; x++) {
        const int16_t one = (int16_t)(p[x - row] + p[x + row]), two = (int16_t)(p[x - 2 * row] + p[x + 2 * row]);
        const int16_t three = (int16_t)(p[x - 3 * row] + p[x + 3 * row]);
        const int16_t four = (int16_t)(p[x - 4 * row] + p[x + 4 * row]);
#pragma GCC unroll 5
        for (int k = 0; k <= FOCUS_REACH; k++)
            columns[k][x] = (int16_t)(QUARTER[k][0] * p[x] + QUARTER[k][1] * one + QUARTER[k][2] * two +
                                      QUARTER[k][3] * three + QUARTER[k][4] * four);
    }
    int64_t sum = 0;
    for (int i = 0; i < count; i++) {
        const int x = FOCUS_REACH + FOCUS_STEP * i;
        int response = columns[0][x];
        for (int k = 1; k <= FOCUS_REACH; k++)
            response += columns[k][x - k] + columns[k][x + k];
        sum += (int64_t)response * response;
    }
    return sum;
}

VECTORISED double focus_power(const limbus_image *image) {
    const int across = (image->width - 2 * FOCUS_REACH + FOCUS_STEP - 1) / FOCUS_STEP;
    int64_t sum = 0;
    int count = 0;
    for (int y = FOCUS_REACH; across > 0 && y < image->height - FOCUS_REACH; y += FOCUS_STEP, count += across)
        for (int i = 0; i < across; i += FOCUS_RUN)
            sum += focus_of_run(image_row(image, y) + FOCUS_REACH + FOCUS_STEP * i, image->stride,
                                min_int(across - i, FOCUS_RUN));
    return (double)sum / max_int(count, 1);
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
    const int step = max_int((int)(iris.r / SAMPLES_PER_RADIUS), 1);
    survey found = {.least = {iris.x, iris.y}, .most = {iris.x, iris.y}};
    survey_eye(image, s, step, &found);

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
