/* Offsets are from https://www.sqlite.org/fileformat.html. */
#include "gallery/scrub.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { INDEX_BRANCH = 2, INDEX_LEAF = 10, TABLE_LEAF = 13 }; /* the kinds of page that hold values */

static uint32_t big_endian(const uint8_t *bytes, int count) {
    uint32_t value = 0;
    for (int i = 0; i < count; i++)
        value = value << 8 | bytes[i];
    return value;
}

/* Other pages start with a page's number, whose top byte could look like a kind only in a file of over 500 GB. Those
 * of auto-vacuum, which we never turn on, could too. Where in doubt, the page is left alone. */
static bool holds_values(const scrubber *s, sqlite3_file *file, const uint8_t *page, int size) {
    uint8_t header[56];
    const uint32_t kind = page[0];
    return (kind == INDEX_BRANCH || kind == INDEX_LEAF || kind == TABLE_LEAF) &&
           s->plain->xRead(file, header, sizeof header, 0) == SQLITE_OK &&
           big_endian(header + 16, 2) == (uint32_t)size && big_endian(header + 28, 4) < kind << 23 &&
           big_endian(header + 52, 4) == 0;
}

static int write_scrubbed(sqlite3_file *file, const void *data, int size, sqlite3_int64 offset) {
    const scrubber *s = (const scrubber *)file->pMethods;
    const uint8_t *page = data;
    if (size < 512 || offset % size || !holds_values(s, file, page, size))
        return s->plain->xWrite(file, data, size, offset);
    const uint32_t pointers_end = (page[0] == INDEX_BRANCH ? 12 : 8) + 2 * big_endian(page + 3, 2);
    const uint32_t cells_start = big_endian(page + 5, 2);
    uint8_t *copy = malloc((size_t)size);
    if (!copy)
        return SQLITE_IOERR_NOMEM;
    memcpy(copy, page, (size_t)size);
    if (pointers_end < cells_start && cells_start <= (uint32_t)size)
        memset(copy + pointers_end, 0, cells_start - pointers_end);
    const int result = s->plain->xWrite(file, copy, size, offset);
    free(copy);
    return result;
}

void scrub_pages_of(sqlite3 *db, scrubber *s) {
    sqlite3_file *file = NULL;
    sqlite3_file_control(db, "main", SQLITE_FCNTL_FILE_POINTER, (void *)&file);
    if (!file || !file->pMethods) /* in memory */
        return;
    *s = (scrubber){*file->pMethods, file->pMethods};
    s->methods.xWrite = write_scrubbed;
    file->pMethods = &s->methods;
}
