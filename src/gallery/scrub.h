/* When SQLite moves rows between pages, old copies can stay in a page's unused middle, even with secure_delete. They
 * would outlive a person's deletion. So each page is cleared there, on its way from the journal into the file. */
#pragma once

#include <sqlite3.h>

typedef struct {
    sqlite3_io_methods methods; /* first, so that a file's methods lead here */
    const sqlite3_io_methods *plain;
} scrubber;

/* `s` must outlive the connection. */
void scrub_pages_of(sqlite3 *db, scrubber *s);
