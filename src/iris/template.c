#include "iris/template.h"

#include <string.h>

#include "base/cpu.h"
#include "base/status.h"

static const char MAGIC[4] = {'L', 'M', 'B', 'T'};
static const float LEAST_USABLE_SHARE = 0.25f;

/* Over the 32-bit words w[i] before it: sum(w[i]) in the low half, and sum((2i + 1) w[i]) in the high. */
VECTORISED static uint64_t checksum_of(const template_fields *fields) {
    uint32_t plain = 0, weighted = 0;
    for (uint32_t i = 0; i < offsetof(template_fields, checksum) / sizeof i; i++) {
        uint32_t word;
        memcpy(&word, (const char *)fields + i * sizeof word, sizeof word);
        plain += word;
        weighted += (2 * i + 1) * word;
    }
    return (uint64_t)weighted << 32 | plain;
}

void template_seal(template_fields *fields, limbus_template *sealed) {
    memcpy(fields->magic, MAGIC, sizeof MAGIC);
    fields->version = TEMPLATE_VERSION;
    fields->checksum = checksum_of(fields);
    memcpy(sealed->bytes, fields, sizeof *fields);
}

limbus_status template_open(const limbus_template *sealed, template_fields *fields) {
    if (!sealed)
        return FAIL_PLAIN(LIMBUS_BAD_ARGUMENT);
    memcpy(fields, sealed->bytes, sizeof *fields);
    if (memcmp(fields->magic, MAGIC, sizeof MAGIC) != 0)
        return FAIL(LIMBUS_BAD_TEMPLATE, "the bytes are not a Limbus template");
    if (fields->version != TEMPLATE_VERSION)
        return FAIL(LIMBUS_BAD_TEMPLATE, "the template has format %d, and this version reads %d", fields->version,
                    TEMPLATE_VERSION);
    if (fields->checksum != checksum_of(fields) || fields->planes < 1 || fields->planes > CODE_PLANES ||
        (fields->flaw != LIMBUS_OK && fields->flaw < LIMBUS_NO_IRIS))
        return FAIL(LIMBUS_BAD_TEMPLATE, "the template is damaged");
    return LIMBUS_OK;
}

VECTORISED float usable_share(const iris_code *code) {
    uint64_t words[CODE_ROWS * CODE_COLUMNS / 64];
    memcpy(words, code->mask, sizeof words);
    int cells = 0;
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        cells += __builtin_popcountll(words[i]);
    return (float)cells / (CODE_ROWS * CODE_COLUMNS);
}

limbus_status template_flaw(const template_fields *fields) {
    return usable_share(&fields->code) < LEAST_USABLE_SHARE ? LIMBUS_IRIS_HIDDEN : (limbus_status)fields->flaw;
}

limbus_status limbus_template_check(const limbus_template *stored) {
    template_fields fields;
    TRY(template_open(stored, &fields));
    const limbus_status flaw = template_flaw(&fields);
    return flaw ? FAIL_PLAIN(flaw) : LIMBUS_OK;
}
