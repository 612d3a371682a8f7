#include "synth/codes.h"

#include <string.h>

#include "base/random.h"
#include "iris/engine.h"

/* A plane is the sign of a sum of three smooth random fields, which it shares with other planes at other places. */
enum { FIELDS = 4, TERMS = 3, REACH = 2, FIELD_ROWS = CODE_ROWS + REACH, FIELD_COLUMNS = CODE_COLUMNS + 32 };
enum { WHOLE = 16 /* a weight of 1 */, NOISE_DEVIATION = 9 };

typedef struct {
    int16_t field, down, across, sign;
} term;

static const term PLANE_TERMS[CODE_PLANES][TERMS] = {
    {{0, 0, 0, 1}, {1, 2, 1, 1}, {2, 1, 2, 1}},  {{3, 0, 0, 1}, {0, 2, 2, 1}, {1, 1, 3, -1}},
    {{0, 2, 0, 1}, {3, 1, 2, -1}, {2, 0, 3, 1}}, {{2, 0, 0, 1}, {1, 0, 2, -1}, {3, 2, 0, 1}},
    {{0, 0, 2, 1}, {1, 0, 0, 1}, {2, 2, 0, -1}}, {{1, 2, 3, 1}, {3, 2, 2, 1}, {0, 1, 1, -1}},
    {{0, 1, 3, -1}, {2, 1, 1, 1}, {3, 0, 3, 1}}, {{1, 1, 0, 1}, {2, 2, 3, 1}, {3, 1, 1, 1}},
};

typedef int16_t noise[FIELD_ROWS + 2][FIELD_COLUMNS];

/* Adds white noise, which repeats after CODE_COLUMNS, turned by `turn` columns. */
static ALWAYS_INLINE void add_noise(noise white, uint64_t seed, int turn, int weight) {
    for (uint32_t row = 0; weight && row < FIELD_ROWS + 2; row += 2)
        for (int column = 0; column < FIELD_COLUMNS; column++) {
            uint32_t bits =
                (row * CODE_COLUMNS + (uint32_t)(column - turn) % CODE_COLUMNS + (uint32_t)seed) * 0x9e3779b1;
            bits = (bits ^ bits >> 15 ^ (uint32_t)(seed >> 32)) * 0x85ebca6b;
            bits = (bits ^ bits >> 13) * 0xc2b2ae35;
            white[row][column] += (int16_t)((int16_t)((int16_t)(bits >> 16) >> 11 | 1) * (int16_t)weight);
            white[row + 1][column] += (int16_t)((int16_t)((int16_t)(bits >> 8) >> 11 | 1) * (int16_t)weight);
        }
}

/* Furrows, and the light's fall from the pupil outwards, run right round an iris: they agree at every shift. */
static ALWAYS_INLINE void add_rings(noise white, rng *random, float weight) {
    for (int row = 0; row < FIELD_ROWS + 2; row++) {
        const int16_t level = (int16_t)(NOISE_DEVIATION * weight * bell(random));
        for (int column = 0; column < FIELD_COLUMNS; column++)
            white[row][column] += level;
    }
}

/* `blur` is the weight of the neighbours beyond the nearest. */
static ALWAYS_INLINE void smooth(noise white, int16_t blur, int16_t field[FIELD_ROWS][FIELD_COLUMNS]) {
    int16_t down[FIELD_ROWS][FIELD_COLUMNS];
    for (int row = 0; row < FIELD_ROWS; row++)
        for (int c = 0; c < FIELD_COLUMNS; c++)
            down[row][c] = (int16_t)((int16_t)(white[row][c] + 2 * white[row + 1][c] + white[row + 2][c]) >> 4);
    for (int row = 0; row < FIELD_ROWS; row++)
        for (int c = 0; c < CODE_COLUMNS + 16; c++)
            field[row][c] =
                (int16_t)((int16_t)(WHOLE * (down[row][c] + down[row][c + 1]) + blur * down[row][c + 2]) >> 2);
}

/* Each lid covers the iris beyond a line, at a distance in iris radii. */
static ALWAYS_INLINE void draw_lids(rng *random, uint16_t mask[CODE_COLUMNS]) {
    const float pupil = uniform(random, 0.3f, 0.5f), upper = uniform(random, 0.15f, 0.8f),
                lower = uniform(random, 0.7f, 1.1f);
    for (int column = 0; column < CODE_COLUMNS; column++) {
        const float phase = (float)(column % (CODE_COLUMNS / 2)) / (0.5f * CODE_COLUMNS),
                    sine = 4 * phase * (1 - phase);
        const float reach = (column < CODE_COLUMNS / 2 ? lower : upper) / max_float(sine, 0.01f);
        const int rows = (int)clamp(CODE_ROWS * (reach - pupil) / (1 - pupil), 0, CODE_ROWS);
        mask[column] = (uint16_t)((1 << rows) - 1);
    }
}

static ALWAYS_INLINE void order_words(const uint16_t *restrict by_column, uint16_t *restrict words) {
    for (int c = 0; c < SECTOR_COLUMNS; c++)
        for (int sector = 0; sector < SECTORS; sector++)
            words[c * SECTORS + sector] = by_column[sector * SECTOR_COLUMNS + c];
}

VECTORISED static void make_up_code(uint64_t eye, int capture, iris_code *code) {
    rng own = random_stream(eye, 0), take = random_stream(eye, (uint64_t)capture + 1);
    const int turn = capture ? random_below(&take, 9) - 4 : 0, wear = capture ? 8 + random_below(&take, 11) : 0;
    const float poorness = square(uniform(&take, 0, 1));
    int16_t fields[FIELDS][FIELD_ROWS][FIELD_COLUMNS];
    for (int f = 0; f < FIELDS; f++) {
        noise white = {0};
        add_noise(white, random_bits(&own), turn, WHOLE);
        add_noise(white, random_bits(&take), 0, wear);
        add_rings(white, &take, 7 * poorness);
        smooth(white, (int16_t)(6 * poorness - 4), fields[f]);
    }
    uint16_t mask[CODE_COLUMNS];
    draw_lids(&take, mask);
    for (int p = 0; p < CODE_PLANES; p++) {
        uint16_t words[CODE_COLUMNS] = {0};
        for (int row = 0; row < CODE_ROWS; row++) {
            const uint16_t bit = (uint16_t)(1 << row);
            const term *t = PLANE_TERMS[p];
            const int16_t *values[TERMS];
            for (int i = 0; i < TERMS; i++)
                values[i] = &fields[t[i].field][row + t[i].down][t[i].across];
#pragma omp simd
            for (int c = 0; c < CODE_COLUMNS; c++) {
                const int16_t sum =
                    (int16_t)(t[0].sign * values[0][c] + t[1].sign * values[1][c] + t[2].sign * values[2][c]);
                words[c] |= (uint16_t)(sum >> 15) & bit & mask[c];
            }
        }
        order_words(words, code->planes[p]);
    }
    order_words(mask, code->mask);
}

void make_up_template(const limbus_engine *engine, uint64_t eye, int capture, limbus_template *result) {
    template_fields fields = {.planes = (uint8_t)engine->plans[ROLE_ENCODER].output.channels,
                              .encoder_id = engine->encoder_id};
    make_up_code(eye, capture, &fields.code);
    memset(fields.code.planes + fields.planes, 0, (CODE_PLANES - fields.planes) * sizeof *fields.code.planes);
    template_seal(&fields, result);
}
