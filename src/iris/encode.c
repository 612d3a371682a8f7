#include "base/status.h"
#include "iris/engine.h"
#include "iris/segment.h"
#include "iris/template.h"
#include "iris/texture.h"

VECTORISED static void take_signs(const float *responses, nn_shape shape, uint16_t *words) {
    const int count = CODE_COLUMNS * shape.channels;
    for (int row = 0; row < CODE_ROWS; row++) {
        const float *cells = responses + (row * shape.width + SHEET_MARGIN / CELL_SIDE) * shape.channels;
        for (int i = 0; i < count; i++)
            words[i] |= (uint16_t)((cells[i] > 0) << row);
    }
}

/* Bit r of signs[column * planes + plane] and of mask[column] belongs to the cell in row r. `signs` starts zeroed. */
static limbus_status read_code(limbus_workspace *workspace, const limbus_image *image,
                               const limbus_segmentation *segmentation, uint16_t signs[CODE_COLUMNS * CODE_PLANES],
                               uint16_t mask[CODE_COLUMNS]) {
    if (workspace->gpu.desk)
        return gpu_read_code(&workspace->gpu, image, segmentation, signs, mask);
    const nn_plan *encoder = &workspace->engine->plans[ROLE_ENCODER];
    sheet *s = &workspace->sheet;
    sheet_unwrap(s, &workspace->resampler, image, segmentation);
    sheet_normalise(s, workspace->arena);
    sheet_cell_mask(s, mask);
    take_signs(nn_plan_run(encoder, workspace->arena), encoder->output, signs);
    return LIMBUS_OK;
}

limbus_status limbus_encode(limbus_workspace *workspace, const limbus_image *image,
                            const limbus_segmentation *segmentation, limbus_template *result) {
    if (!workspace || !result)
        return FAIL_PLAIN(LIMBUS_BAD_ARGUMENT);
    *result = (limbus_template){0};
    TRY(image_check(image));
    TRY(segmentation_check(segmentation));
    const int planes = workspace->engine->plans[ROLE_ENCODER].output.channels;
    uint16_t mask[CODE_COLUMNS], signs[CODE_COLUMNS * CODE_PLANES] = {0};
    TRY(read_code(workspace, image, segmentation, signs, mask));
    template_fields fields = {.planes = (uint8_t)planes,
                              .side = (uint8_t)segmentation->eye.side,
                              .encoder_id = workspace->engine->encoder_id};
    for (int column = 0; column < CODE_COLUMNS; column++) {
        fields.code.mask[word_of_column(column)] = mask[column];
        for (int p = 0; p < planes; p++)
            fields.code.planes[p][word_of_column(column)] = signs[column * planes + p] & mask[column];
    }
    fields.flaw =
        shows_pattern(measure_texture(&workspace->resampler, image, segmentation)) ? LIMBUS_OK : LIMBUS_NO_TEXTURE;
    template_seal(&fields, result);
    return LIMBUS_OK;
}

limbus_status limbus_make_sample(limbus_workspace *workspace, const limbus_image *image, limbus_sample *sample) {
    if (!workspace || !sample)
        return FAIL_PLAIN(LIMBUS_BAD_ARGUMENT);
    *sample = (limbus_sample){0};
    TRY(limbus_segment(workspace, image, &workspace->irises));
    for (; sample->count < workspace->irises.count; sample->count++)
        TRY(limbus_encode(workspace, image, &workspace->irises.irises[sample->count], &sample->eyes[sample->count]));
    return LIMBUS_OK;
}
