#include "lab/contrast.h"

#include <string.h>

#include "iris/template.h"

enum {
    MAX_TURN = 6, /* columns between two captures of an eye */
    MARGIN = SHEET_MARGIN / CELL_SIDE,
    ROW_FLOATS = CODE_COLUMNS * CODE_PLANES,
    CHANCE_SHIFTS = 5, /* about 0, where lids and a camera's own marks line up */
    CAMERA_RUN = 8,    /* samples */
};

static const float SOFTNESS = 0.06f;    /* a bit is u / sqrt(u^2 + SOFTNESS), where u has mean square 1 */
static const float MAX_DEFORMATION = 2; /* pixels of the sheet */
static const float MOVE_COST = 60;      /* bits, for a sector that leaves the common rotation */
static const float SEPARATION = 5;      /* a pair's loss falls by e for each this many deviations of chance */

/* A sample's labels, and the loss's working memory. */
typedef struct {
    float group;
    float mask[CODE_ROWS][CODE_COLUMNS];
    float gain[CODE_PLANES];                                        /* brings each plane's responses to mean square 1 */
    float code[CODE_ROWS][ROW_FLOATS], pull[CODE_ROWS][ROW_FLOATS]; /* soft bits, 0 where masked; their gradient */
} coded;

/* Columns of `a` from `first` meet those of `b` `shift` further round, and `lift` rows further out. */
typedef struct {
    int first, columns, shift, lift;
} meeting;

static const sheet_group *pick_group(const sheet_pool *pool, bool held_out, rng *r) {
    return &pool->groups[held_out ? pool->training_count + random_below(r, pool->count - pool->training_count)
                                  : random_below(r, pool->training_count)];
}

/* Pairs come in runs from one camera: what its images have in common must count as chance agreement. */
static void draw_pairs(const void *data, bool held_out, rng *r, shard *s) {
    int camera = 0;
    for (int pair = 0; pair < s->count; pair += 2) {
        const sheet_group *group = pick_group(data, held_out, r);
        for (int tries = 0; pair % CAMERA_RUN && group->camera != camera && tries < 50; tries++)
            group = pick_group(data, held_out, r);
        camera = group->camera;
        int capture = random_below(r, CAPTURES_PER_GROUP);
        for (int sample = pair; sample < pair + 2; sample++) {
            const stored_sheet *source = &group->captures[capture];
            coded *labels = (coded *)s->labels + sample;
            deform_sheet(source, chance(r, 0.6f) ? uniform(r, 0, MAX_DEFORMATION) : 0, r,
                         s->inputs + sample * nn_size(s->input));
            for (int row = 0; row < CODE_ROWS; row++)
                for (int column = 0; column < CODE_COLUMNS; column++)
                    labels->mask[row][column] = (float)(source->mask[column] >> row & 1);
            labels->group = (float)(group->eye & 0xffffff);
            capture = (capture + 1 + random_below(r, CAPTURES_PER_GROUP - 1)) % CAPTURES_PER_GROUP;
        }
    }
}

static inline size_t row_start(int row) {
    return ((size_t)row * (CODE_COLUMNS + 2 * MARGIN) + MARGIN) * CODE_PLANES;
}

VECTORISED static void soften(const float *responses, coded *c) {
    float squares[CODE_PLANES] = {0};
    for (int row = 0; row < CODE_ROWS; row++)
        for (int column = 0; column < CODE_COLUMNS; column++)
            for (int p = 0; p < CODE_PLANES; p++)
                squares[p] += square(responses[row_start(row) + column * CODE_PLANES + p]);
    for (int p = 0; p < CODE_PLANES; p++)
        c->gain[p] = 1 / sqrtf(squares[p] / (CODE_ROWS * CODE_COLUMNS) + 1e-12f);
    for (int row = 0; row < CODE_ROWS; row++)
        for (int column = 0; column < CODE_COLUMNS; column++)
#pragma omp simd
            for (int p = 0; p < CODE_PLANES; p++) {
                const float u = responses[row_start(row) + column * CODE_PLANES + p] * c->gain[p];
                c->code[row][column * CODE_PLANES + p] = c->mask[row][column] * u / sqrtf(u * u + SOFTNESS);
            }
    memset(c->pull, 0, sizeof c->pull);
}

/* From the gradient of the soft bits to that of the responses, through both steps of soften. */
VECTORISED static void soften_backward(const float *responses, coded *c, float *gradients) {
    float along[CODE_PLANES] = {0};
    for (int row = 0; row < CODE_ROWS; row++)
        for (int column = 0; column < CODE_COLUMNS; column++)
#pragma omp simd
            for (int p = 0; p < CODE_PLANES; p++) {
                const int i = column * CODE_PLANES + p;
                const float u = responses[row_start(row) + i] * c->gain[p], spread = u * u + SOFTNESS;
                c->pull[row][i] *= c->mask[row][column] * SOFTNESS / (spread * sqrtf(spread));
                along[p] += c->pull[row][i] * u / (CODE_ROWS * CODE_COLUMNS);
            }
    for (int row = 0; row < CODE_ROWS; row++)
        for (int column = 0; column < CODE_COLUMNS; column++)
            for (int p = 0; p < CODE_PLANES; p++) {
                const size_t i = column * CODE_PLANES + p, at = row_start(row) + i;
                gradients[at] = c->gain[p] * (c->pull[row][i] - along[p] * responses[at] * c->gain[p]);
            }
}

/* Returns the sum of the products of the bits that meet. With a `weight`, also adds its gradient times that. */
VECTORISED static float meet(coded *a, coded *b, meeting m, float weight) {
    float sum = 0;
    for (int done = 0; done < m.columns;) { /* in two runs, if b wraps round */
        const int start = (m.first + done + m.shift + CODE_COLUMNS) % CODE_COLUMNS;
        const int count = min_int(m.columns - done, CODE_COLUMNS - start) * CODE_PLANES;
        const int i = (m.first + done) * CODE_PLANES, j = start * CODE_PLANES;
        for (int row = max_int(-m.lift, 0); row < CODE_ROWS - max_int(m.lift, 0); row++) {
            const float *x = &a->code[row][i], *y = &b->code[row + m.lift][j];
            float *restrict pull_x = &a->pull[row][i], *restrict pull_y = &b->pull[row + m.lift][j];
#pragma omp simd reduction(+ : sum)
            for (int k = 0; k < count; k++)
                sum += x[k] * y[k];
            if (weight != 0)
                for (int k = 0; k < count; k++) {
                    pull_x[k] += weight * y[k];
                    pull_y[k] += weight * x[k];
                }
        }
        done += count / CODE_PLANES;
    }
    return sum;
}

/* Chance agreement grows as the square root of the overlap; this takes that out. */
static float overlap_weight(const coded *a, const coded *b) {
    float cells = 1;
    for (int row = 0; row < CODE_ROWS; row++)
#pragma omp simd reduction(+ : cells)
        for (int column = 0; column < CODE_COLUMNS; column++)
            cells += a->mask[row][column] * b->mask[row][column];
    return 1 / sqrtf(cells * CODE_PLANES);
}

/* Much as the matcher does: the best rotation, then each sector's best small move. Returns the agreement there. */
static float align(coded *a, coded *b, meeting sectors[SECTORS]) {
    int rotation = 0;
    float best = -INFINITY, total = 0;
    for (int shift = -MAX_TURN; shift <= MAX_TURN; shift++) {
        const float agreement = meet(a, b, (meeting){0, CODE_COLUMNS, shift, 0}, 0);
        rotation = agreement > best ? shift : rotation;
        best = max_float(best, agreement);
    }
    for (int sector = 0; sector < SECTORS; sector++) {
        best = -INFINITY;
        for (int move = 0; move < 9; move++) {
            const meeting m = {sector * SECTOR_COLUMNS, SECTOR_COLUMNS, rotation + move % 3 - 1, move / 3 - 1};
            const float agreement = meet(a, b, m, 0) - (move == 4 ? 0 : MOVE_COST);
            if (move == 0 || agreement > best)
                sectors[sector] = m;
            best = max_float(best, agreement);
        }
        total += best;
    }
    return total;
}

/* Returns the mean fourth power of the agreement between different eyes of one run: the fourth, because tails make the
 * false matches. With a `weight`, also adds its gradient times that. */
static float chance_moment(coded *codes, int count, float weight) {
    const float share = 2 / (float)(count * (min_int(count, CAMERA_RUN) - 1) * CHANCE_SHIFTS);
    float moment = 0;
    for (coded *a = codes; a < codes + count; a++)
        for (coded *b = a + 1; b < codes + count && (b - codes) % CAMERA_RUN; b++) {
            const float scale = a->group == b->group ? 0 : overlap_weight(a, b);
            for (int k = 0; scale > 0 && k < CHANCE_SHIFTS; k++) {
                const meeting m = {0, CODE_COLUMNS, k - CHANCE_SHIFTS / 2, 0};
                const float agreement = scale * meet(a, b, m, 0);
                moment += share * square(square(agreement));
                if (weight != 0)
                    meet(a, b, m, weight * share * 4 * agreement * square(agreement) * scale);
            }
        }
    return moment;
}

/* The mean over pairs of exp(-z / SEPARATION), where z is a pair's agreement in deviations of chance.
 * Hard pairs weigh most, yet no hopeless one can weigh more than 1. */
static float contrast_loss(const shard *s, const float *outputs, float *gradients) {
    coded *codes = (coded *)s->labels;
    const size_t size = nn_size(s->output);
    for (int i = 0; i < s->count; i++)
        soften(outputs + i * size, &codes[i]);
    const float moment = chance_moment(codes, s->count, 0) + 1, deviation = sqrtf(sqrtf(moment / 3));
    float loss = 0, by_moment = 0;
    for (coded *a = codes; a < codes + s->count; a += 2) {
        meeting sectors[SECTORS];
        const float scale = overlap_weight(a, a + 1) / (deviation * SEPARATION);
        const float exponent = scale * align(a, a + 1, sectors), term = expf(-exponent) * 2 / (float)s->count;
        for (int sector = 0; sector < SECTORS; sector++)
            meet(a, a + 1, sectors[sector], -term * scale);
        loss += term;
        by_moment += term * exponent / (4 * moment);
    }
    chance_moment(codes, s->count, by_moment);
    memset(gradients, 0, s->count * size * sizeof(float));
    for (int i = 0; i < s->count; i++)
        soften_backward(outputs + i * size, &codes[i], gradients + i * size);
    return loss;
}

objective contrast_objective(const sheet_pool *pool) {
    return (objective){pool, sizeof(coded) / sizeof(float), draw_pairs, contrast_loss};
}
