#include "cli/common/eye_files.h"

#include <stdlib.h>
#include <string.h>

#include "base/status.h"
#include "cli/common/command.h"
#include "limbus/record.h"

static bool read_template(byte_buffer file, limbus_sample *sample) {
    if (file.size != LIMBUS_TEMPLATE_BYTES || memcmp(file.data, "LMBT", 4) != 0)
        return false;
    sample->count = 1;
    memcpy(sample->eyes[0].bytes, file.data, file.size);
    return true;
}

static limbus_status count_images(byte_buffer file, int *count) {
    *count = 1;
    return limbus_is_record(file.data, file.size) ? limbus_record_count(file.data, file.size, count) : LIMBUS_OK;
}

static limbus_status decode_image(byte_buffer file, int index, limbus_record_image *result) {
    *result = (limbus_record_image){0};
    return limbus_is_record(file.data, file.size) ? limbus_record_decode(file.data, file.size, index, result)
                                                  : limbus_image_decode(file.data, file.size, &result->image);
}

limbus_status enrol_from_bytes(limbus_enrolment *enrolment, limbus_workspace *workspace, byte_buffer file,
                               limbus_side side) {
    limbus_sample sample;
    if (read_template(file, &sample))
        return limbus_enrolment_add_sample(enrolment, &sample);
    int count;
    TRY(count_images(file, &count));
    for (int i = 0; i < count; i++) {
        limbus_record_image one;
        TRY(decode_image(file, i, &one));
        const limbus_status status =
            limbus_enrolment_add_image(enrolment, workspace, &one.image, one.side || count > 1 ? one.side : side);
        limbus_image_free(&one.image);
        TRY(status);
    }
    return LIMBUS_OK;
}

limbus_status probe_from_bytes(limbus_workspace *workspace, byte_buffer file, limbus_sample *probe) {
    if (read_template(file, probe)) {
        const limbus_status flaw = limbus_template_check(probe->eyes);
        return flaw < LIMBUS_NO_IRIS ? flaw : LIMBUS_OK;
    }
    int count, ranks[2] = {0}, place_of_side[LIMBUS_LEFT + 1] = {-1, -1, -1};
    TRY(count_images(file, &count));
    probe->count = 0;
    limbus_status status = LIMBUS_OK;
    for (int i = 0; i < count; i++) {
        limbus_record_image one;
        limbus_sample sample;
        TRY(decode_image(file, i, &one));
        status = limbus_make_sample(workspace, &one.image, count == 1 ? probe : &sample);
        limbus_image_free(&one.image);
        if (count == 1 || (status && status < LIMBUS_NO_IRIS))
            return status;
        if (status)
            continue;
        int *place = &place_of_side[one.side];
        if (probe->count < 2 && (*place < 0 || !one.side))
            *place = probe->count++;
        const int rank = 1 + one.quality + (limbus_template_check(sample.eyes) ? 0 : 1000);
        if (*place >= 0 && rank > ranks[*place]) {
            ranks[*place] = rank;
            probe->eyes[*place] = sample.eyes[0];
        }
    }
    return probe->count ? LIMBUS_OK : status;
}

limbus_status probe_from_file(limbus_workspace *workspace, const char *path, limbus_sample *probe) {
    byte_buffer file;
    TRY(file_read(path, LIMBUS_MAX_IMAGE_BYTES, &file));
    const limbus_status status = probe_from_bytes(workspace, file, probe);
    free(file.data);
    return status;
}

/* Any apostrophes, then the start of a formula. One more apostrophe is the guard, which can thus be told apart. */
static bool needs_guard(const char *text) {
    const char first = text[strspn(text, "'")];
    return first && strchr("=+-@", first);
}

char *name_to_cell(const char *name) {
    char guarded[LIMBUS_NAME_SIZE + 1];
    snprintf(guarded, sizeof guarded, "%s%s", needs_guard(name) ? "'" : "", name);
    return csv_cell("", guarded);
}

const char *name_from_cell(const char *cell) {
    return cell + (cell[0] == '\'' && needs_guard(cell));
}
