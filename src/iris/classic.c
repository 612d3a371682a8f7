#include "iris/classic.h"

#include <string.h>

#include "base/status.h"
#include "iris/engine.h"
#include "iris/segment.h"
#include "iris/texture.h"

enum { MOST_SHIFT = 16, DROPPED_ROWS = 8, KEPT_PIXELS = (SHEET_ROWS - 2 * DROPPED_ROWS) * SHEET_COLUMNS };

static const uint64_t KEPT_ROWS = UINT64_MAX >> 2 * DROPPED_ROWS << DROPPED_ROWS;
/* A plain Hamming distance over few bits is low by chance, so these are stricter than the elastic matcher's. */
static const float LEAST_USABLE_SHARE = 0.35f, LEAST_OVERLAP = 0.3f;

limbus_status classic_plan_filters(const nn_graph *encoder, instruction_set isa, nn_plan *plan) {
    const nn_node *bank = &encoder->nodes[encoder->count - 1];
    if (encoder->count != 2 || bank->op != NN_CONV || bank->window.kernel % 2 == 0)
        return LIMBUS_OK;
    const nn_window every_pixel = {bank->window.kernel, 1, bank->window.kernel / 2, bank->window.bias};
    nn_graph graph = {0};
    const int filters = nn_conv(&graph, nn_input(&graph, encoder->nodes[0].shape), bank->shape.channels, every_pixel);
    limbus_status status = graph.status;
    if (!status) {
        memcpy(graph.weights + graph.nodes[filters].weights, encoder->weights + bank->weights,
               bank->weight_count * sizeof(float));
        status = nn_plan_make(&graph, isa, plan);
    }
    nn_graph_free(&graph);
    return status;
}

limbus_status classic_check_engine(const limbus_engine *engine) {
    if (engine->classic_filters.count)
        return LIMBUS_OK;
    return FAIL(LIMBUS_BAD_MODEL, "the classic code needs an encoder that is a bank of filters, such as 'ica'");
}

VECTORISED static void take_signs(const float *responses, const sheet *s, classic_code *code) {
    for (int row = 0; row < SHEET_ROWS; row++)
        for (int column = 0; column < SHEET_COLUMNS; column++) {
            const float *pixel = responses + (row * ENCODER_COLUMNS + SHEET_MARGIN + column) * code->plane_count;
            code->mask[column] |= (uint64_t)(s->usable[row][column] > 0) << row;
            for (int p = 0; p < code->plane_count; p++)
                code->planes[p][column] |= (uint64_t)(pixel[p] > 0) << row;
        }
}

limbus_status classic_encode(limbus_workspace *workspace, const limbus_image *image,
                             const limbus_segmentation *segmentation, classic_code *code) {
    TRY(classic_check_engine(workspace->engine));
    TRY(segmentation_check(segmentation));
    const nn_plan *filters = &workspace->engine->classic_filters;
    sheet *s = &workspace->sheet;
    sheet_unwrap(s, &workspace->resampler, image, segmentation);
    for (int row = 0; row < SHEET_ROWS; row++) {
        float *input = workspace->arena + row * ENCODER_COLUMNS + SHEET_MARGIN;
        memcpy(input, s->grey[row], sizeof s->grey[row]);
        wrap_sheet_row(input);
    }
    memset(code, 0, sizeof *code);
    code->side = segmentation->eye.side;
    code->plane_count = filters->output.channels;
    take_signs(nn_plan_run(filters, workspace->arena), s, code);

    int usable = 0;
    for (int column = 0; column < SHEET_COLUMNS; column++)
        usable += __builtin_popcountll(code->mask[column] & KEPT_ROWS);
    if ((float)usable < LEAST_USABLE_SHARE * KEPT_PIXELS)
        code->flaw = LIMBUS_IRIS_HIDDEN;
    else if (!shows_pattern(measure_texture(&workspace->resampler, image, segmentation)))
        code->flaw = LIMBUS_NO_TEXTURE;
    return LIMBUS_OK;
}

typedef struct {
    int pixels, differing_bits;
} hamming_count;

/* Counting bits by shifts and masks vectorises on every instruction set, which the popcount instruction does not. */
static ALWAYS_INLINE uint64_t ones_in_each_byte(uint64_t word) {
    word -= word >> 1 & 0x5555555555555555u;
    word = (word & 0x3333333333333333u) + (word >> 2 & 0x3333333333333333u);
    return (word + (word >> 4)) & 0x0f0f0f0f0f0f0f0fu;
}

static ALWAYS_INLINE uint64_t sum_of_bytes(uint64_t word) {
    word = (word & 0x00ff00ff00ff00ffu) + (word >> 8 & 0x00ff00ff00ff00ffu);
    word += word >> 16;
    return (word + (word >> 32)) & 0xffff;
}

/* Adds `columns` of `a` from `a_first`, laid on those of `b` from `b_first`. Planes that are not in use are 0. */
static ALWAYS_INLINE void count_columns(const classic_code *a, int a_first, const classic_code *b, int b_first,
                                        int columns, hamming_count *count) {
    uint64_t pixels = 0, differing = 0;
    for (int x = 0; x < columns; x++) {
        const uint64_t both = a->mask[a_first + x] & b->mask[b_first + x] & KEPT_ROWS;
        uint64_t ones = 0;
        for (int p = 0; p < CODE_PLANES; p++)
            ones += ones_in_each_byte((a->planes[p][a_first + x] ^ b->planes[p][b_first + x]) & both);
        pixels += sum_of_bytes(ones_in_each_byte(both));
        differing += sum_of_bytes(ones);
    }
    count->pixels += (int)pixels;
    count->differing_bits += (int)differing;
}

VECTORISED limbus_comparison classic_compare(const classic_code *a, const classic_code *b, float threshold) {
    limbus_comparison best = {.distance = 0.5f};
    for (int shift = -MOST_SHIFT; shift <= MOST_SHIFT; shift++) {
        const int turn = (shift + SHEET_COLUMNS) % SHEET_COLUMNS;
        hamming_count count = {0};
        count_columns(a, 0, b, turn, SHEET_COLUMNS - turn, &count);
        count_columns(a, SHEET_COLUMNS - turn, b, 0, turn, &count);
        const float distance =
            count.pixels ? (float)count.differing_bits / (float)(count.pixels * a->plane_count) : 0.5f;
        if (shift == -MOST_SHIFT || distance < best.distance)
            best = (limbus_comparison){.distance = distance,
                                       .rotation_deg = (float)shift * 360 / SHEET_COLUMNS,
                                       .overlap = (float)count.pixels / KEPT_PIXELS};
    }
    best.distance = min_float(best.distance, 0.5f);
    best.reason = a->flaw                        ? a->flaw
                  : b->flaw                      ? b->flaw
                  : best.overlap < LEAST_OVERLAP ? LIMBUS_LITTLE_OVERLAP
                                                 : LIMBUS_OK;
    if (!best.reason)
        best.decision = best.distance <= threshold ? LIMBUS_MATCH : LIMBUS_NO_MATCH;
    return best;
}
