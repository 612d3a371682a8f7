/* The fields of a template, exactly as its bytes lie. docs/formats.md specifies them. */
#pragma once

#include "iris/networks.h"

enum { TEMPLATE_VERSION = 1, SECTORS = 8, SECTOR_COLUMNS = CODE_COLUMNS / SECTORS };

/* Each word is one column of cells, with row r in bit r. Words are in the order of word_of_column. */
typedef struct {
    uint16_t planes[CODE_PLANES][CODE_COLUMNS];
    uint16_t mask[CODE_COLUMNS]; /* 1 is usable */
} iris_code;

/* Sectors vary fastest. Lane i of any vector of words then belongs to sector i % SECTORS, and turning the code by
 * one column moves it by SECTORS words. */
static inline int word_of_column(int column) {
    return column % SECTOR_COLUMNS * SECTORS + column / SECTOR_COLUMNS;
}

typedef struct {
    char magic[4];
    uint8_t version;
    uint8_t planes; /* in use; the others are 0 */
    uint8_t flaw;   /* LIMBUS_OK, or the advice that its image earned */
    uint8_t side;   /* a limbus_side */
    uint64_t encoder_id;
    uint8_t reserved[8];
    iris_code code;
    uint64_t checksum;
} template_fields;

_Static_assert(sizeof(template_fields) == LIMBUS_TEMPLATE_BYTES, "a template has no padding");
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "templates and ONNX weights are little-endian");

/* Adds the magic, version and checksum. */
void template_seal(template_fields *fields, limbus_template *sealed);
/* Fails only if the bytes are damaged or of another version. */
limbus_status template_open(const limbus_template *sealed, template_fields *fields);
/* LIMBUS_OK, or why the template must not decide a comparison. */
limbus_status template_flaw(const template_fields *fields);
/* The share of cells that are usable, 0 to 1. */
float usable_share(const iris_code *code);
