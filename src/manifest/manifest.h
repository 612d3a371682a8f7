/* A CSV file that lists images and their labels, as people and spreadsheets save it. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "base/file.h"

enum { MAX_MANIFEST_BYTES = 256 << 20 };

typedef struct {
    size_t first; /* in `cells` */
    int count;
    int line; /* as a spreadsheet numbers it */
} manifest_row;

typedef struct {
    char path[PATH_MAX];
    manifest_row header, *rows;
    int row_count;
    char **cells;
    size_t cell_count;
} manifest;

/* The header is the first row with a cell "image"; what stands above it is a title. Commas, semicolons or tabs part
 * the cells. Column names ignore case, and empty rows are skipped. */
limbus_status manifest_read(const char *path, manifest *m);
/* `path` names the text in messages, and anchors its relative paths. */
limbus_status manifest_parse(const char *path, byte_buffer text, manifest *m);
void manifest_free(manifest *m);

/* Fails, naming the column, if it is missing. */
limbus_status manifest_require(const manifest *m, const char *column);
/* "" where the cell or its whole column is missing. */
const char *manifest_text(const manifest *m, int row, const char *column);
/* Whether a row is in `split`. With no such column, every row is in every split. */
bool manifest_in_split(const manifest *m, int row, const char *split);
/* Reads exactly `count` numbers, parted by spaces, with decimal points or commas. */
limbus_status manifest_numbers(const manifest *m, int row, const char *column, float *numbers, int count);
/* The file that a cell names, relative to the manifest. Backslashes part folders too. */
limbus_status manifest_path(const manifest *m, int row, const char *column, char path[PATH_MAX]);
/* Reads that file. */
limbus_status manifest_image(const manifest *m, int row, const char *column, limbus_image *image);
/* Puts the file, row and column before the last error's message. */
limbus_status manifest_blame(const manifest *m, int row, const char *column, limbus_status status);
