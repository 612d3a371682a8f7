#include "manifest/manifest.h"

#include <csv.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/status.h"

enum { MAX_COLUMNS = 1024, MAX_NUMBER_TEXT = 4096 };

typedef struct {
    manifest *result;
    manifest_row row; /* being read */
    size_t cell_capacity, row_capacity;
    int overfull_line; /* the first row with text beyond the last heading */
    bool has_text, names_image, after_return, out_of_memory;
} parser;

static bool make_room(void **array, size_t *capacity, size_t used, size_t item_size) {
    if (used < *capacity)
        return true;
    void *grown = reallocarray(*array, 2 * used + 64, item_size);
    if (grown) {
        *array = grown;
        *capacity = 2 * used + 64;
    }
    return grown;
}

static void end_cell(void *text, size_t size, void *data) {
    parser *p = data;
    manifest *m = p->result;
    if (p->row.count == MAX_COLUMNS)
        return;
    char *cell = strndup(size ? text : "", size);
    if (!cell || !make_room((void **)&m->cells, &p->cell_capacity, m->cell_count, sizeof cell)) {
        free(cell);
        p->out_of_memory = true;
        return;
    }
    m->cells[m->cell_count++] = cell;
    p->row.count++;
    if (cell[0] && m->header.count && p->row.count > m->header.count && !p->overfull_line)
        p->overfull_line = p->row.line;
    p->has_text |= cell[0] != '\0';
    p->names_image |= strcasecmp(cell, "image") == 0;
}

static void end_row(int terminator, void *data) {
    parser *p = data;
    manifest *m = p->result;
    const bool second_half = p->after_return && terminator == '\n' && p->row.count == 0; /* of CR LF */
    p->after_return = terminator == '\r';
    if (second_half)
        return;
    if (!m->header.count && p->names_image) {
        m->header = p->row;
    } else if (m->header.count && p->has_text) {
        if (make_room((void **)&m->rows, &p->row_capacity, m->row_count, sizeof *m->rows))
            m->rows[m->row_count++] = p->row;
        else
            p->out_of_memory = true;
    } else {
        while (m->cell_count > p->row.first)
            free(m->cells[--m->cell_count]);
    }
    p->row = (manifest_row){m->cell_count, 0, p->row.line + 1};
    p->has_text = p->names_image = false;
}

static limbus_status parse_with(unsigned char delimiter, byte_buffer text, manifest *m) {
    struct csv_parser csv;
    parser p = {.result = m, .row = {.line = 1}};
    const size_t mark = byte_order_mark_size(text);
    csv_init(&csv, CSV_REPALL_NL);
    csv_set_delim(&csv, delimiter);
    csv_set_blk_size(&csv, 1 << 16);
    const bool whole = csv_parse(&csv, text.data + mark, text.size - mark, end_cell, end_row, &p) == text.size - mark;
    csv_set_opts(&csv, CSV_REPALL_NL | CSV_STRICT | CSV_STRICT_FINI);
    const bool in_quotes = csv_fini(&csv, end_cell, end_row, &p) != 0;
    csv_free(&csv);
    if (!whole || p.out_of_memory)
        return FAIL_PLAIN(LIMBUS_NO_MEMORY);
    if (m->header.count && in_quotes)
        return FAIL(LIMBUS_BAD_ARGUMENT, "%s, row %d, column %d: a quotation mark is never closed", m->path, p.row.line,
                    p.row.count + 1);
    if (p.overfull_line)
        return FAIL(LIMBUS_BAD_ARGUMENT,
                    "%s, row %d, column %d: there is no heading; put a cell that holds '%c' in quotes", m->path,
                    p.overfull_line, m->header.count + 1, delimiter);
    return LIMBUS_OK;
}

limbus_status manifest_parse(const char *path, byte_buffer text, manifest *m) {
    for (const char *delimiter = ",;\t"; *delimiter; delimiter++) {
        *m = (manifest){0};
        snprintf(m->path, sizeof m->path, "%s", path);
        const limbus_status status = parse_with((unsigned char)*delimiter, text, m);
        if (!status && m->header.count)
            return LIMBUS_OK;
        manifest_free(m);
        TRY(status);
    }
    return FAIL(LIMBUS_BAD_ARGUMENT, "%s: no row names a column 'image'; the file must be CSV in UTF-8", path);
}

limbus_status manifest_read(const char *path, manifest *m) {
    *m = (manifest){0};
    byte_buffer text;
    limbus_status status = file_read(path, MAX_MANIFEST_BYTES, &text);
    if (status)
        return FAIL(status, "%s: %s", path, limbus_last_error());
    status = manifest_parse(path, text, m);
    free(text.data);
    return status;
}

void manifest_free(manifest *m) {
    for (size_t i = 0; i < m->cell_count; i++)
        free(m->cells[i]);
    free(m->cells);
    free(m->rows);
    *m = (manifest){0};
}

/* A space or hyphen in a heading stands for an underscore. */
static bool is_heading(const char *heading, const char *column) {
    for (; *column; heading++, column++)
        if (*column == '_' ? !*heading || !strchr("_- ", *heading) : strncasecmp(heading, column, 1) != 0)
            return false;
    return !*heading;
}

static int column_index(const manifest *m, const char *column) {
    for (int i = 0; i < m->header.count; i++)
        if (is_heading(m->cells[m->header.first + i], column))
            return i;
    return -1;
}

limbus_status manifest_require(const manifest *m, const char *column) {
    return column_index(m, column) >= 0 ? LIMBUS_OK
                                        : FAIL(LIMBUS_BAD_ARGUMENT, "%s has no column '%s'", m->path, column);
}

const char *manifest_text(const manifest *m, int row, const char *column) {
    const int index = column_index(m, column);
    return index >= 0 && index < m->rows[row].count ? m->cells[m->rows[row].first + index] : "";
}

bool manifest_in_split(const manifest *m, int row, const char *split) {
    return column_index(m, "split") < 0 || strcasecmp(manifest_text(m, row, "split"), split) == 0;
}

limbus_status manifest_blame(const manifest *m, int row, const char *column, limbus_status status) {
    return status ? FAIL(status, "%s, row %d, column '%s': %s", m->path, m->rows[row].line, column, limbus_last_error())
                  : LIMBUS_OK;
}

static void copy_replacing(char *to, size_t size, const char *from, char unwanted, char wanted) {
    snprintf(to, size, "%s", from);
    for (char *found = to; (found = strchr(found, unwanted));)
        *found = wanted;
}

limbus_status manifest_numbers(const manifest *m, int row, const char *column, float *numbers, int count) {
    const char *cell = manifest_text(m, row, column);
    char text[MAX_NUMBER_TEXT], *next = text;
    copy_replacing(text, sizeof text, cell, ',', '.');
    bool valid = true;
    for (int i = 0; i < count; i++) {
        const char *start = next;
        numbers[i] = strtof(start, &next);
        valid &= next != start && isfinite(numbers[i]);
    }
    if (valid && !*next)
        return LIMBUS_OK;
    TRY(manifest_require(m, column));
    set_last_error("expected %d number%s, not '%.40s'", count, count > 1 ? "s" : "", cell);
    return manifest_blame(m, row, column, LIMBUS_BAD_ARGUMENT);
}

limbus_status manifest_path(const manifest *m, int row, const char *column, char path[PATH_MAX]) {
    char name[PATH_MAX];
    copy_replacing(name, sizeof name, manifest_text(m, row, column), '\\', '/');
    const char *slash = strrchr(m->path, '/');
    const int folder_size = slash && name[0] != '/' ? (int)(slash + 1 - m->path) : 0;
    if (name[0] && snprintf(path, PATH_MAX, "%.*s%s", folder_size, m->path, name) < PATH_MAX - 1)
        return LIMBUS_OK;
    return manifest_blame(m, row, column, FAIL(LIMBUS_BAD_ARGUMENT, "it is %s", name[0] ? "too long" : "empty"));
}

limbus_status manifest_image(const manifest *m, int row, const char *column, limbus_image *image) {
    char path[PATH_MAX];
    TRY(manifest_path(m, row, column, path));
    return manifest_blame(m, row, column, limbus_image_read(path, image));
}
