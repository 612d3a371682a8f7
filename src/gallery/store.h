/* The gallery's tables, in any database. docs/formats.md specifies them. Nothing here sees a key or plain text. */
#pragma once

#include "gallery/driver.h"

enum { GALLERY_FORMAT = 1, GALLERY_ID_BYTES = 16 };

typedef struct {
    const sql_driver *driver;
    char *location;             /* NULL in memory. It may hold a password, so no message quotes it */
    sql_connection *connection; /* NULL while it is lost */
} store;

/* The one row of the table limbus_gallery. */
typedef struct {
    uint8_t id[GALLERY_ID_BYTES];
    int64_t revision, key_check, encoder_id;
    int64_t people, eyes, samples;
    int64_t last_person, last_station; /* the highest ids ever given */
} store_header;

bool is_database_address(const char *location);

/* Close it even if this fails. */
limbus_status store_open(const char *location, bool create, store *s);
void store_close(store *s);
/* With its journal. */
void store_remove_file(const char *location);

/* Connects again if the connection was lost. */
limbus_status store_begin(store *s, bool writing, double patience);
/* Commits if `status` is LIMBUS_OK, and else rolls back. Returns the outcome. */
limbus_status store_end(store *s, limbus_status status);
limbus_status store_purge(store *s, double patience);

#define INTEGER(value) ((sql_value){.integer = (value)})
#define BYTES(data, length) ((sql_value){.bytes = (data), .size = (length)})
/* The last two arguments of the calls below. */
#define VALUES(...)                                                                                                    \
    (const sql_value[]){__VA_ARGS__}, (int)(sizeof((const sql_value[]){__VA_ARGS__}) / sizeof(sql_value))
#define NO_PARAMETERS NULL, 0

/* The row has MAX_COLUMNS values. A failure ends the query, and is passed on. It must not use the same store. */
typedef limbus_status row_visitor(void *context, const sql_value *row);

limbus_status store_query(store *s, row_visitor *visit, void *context, const char *sql, const sql_value *parameters,
                          int count);
limbus_status store_execute(store *s, const char *sql, const sql_value *parameters, int count);
/* The first value of the query's last row; 0 if it has none. */
limbus_status store_integer(store *s, int64_t *value, const char *sql, const sql_value *parameters, int count);

/* Fails if the database is some other program's. */
limbus_status store_holds_gallery(store *s, bool *holds);
limbus_status store_create(store *s, const store_header *header);
/* Fails if the gallery is of a newer format. */
limbus_status store_read_header(store *s, store_header *header);
limbus_status store_write_header(store *s, const store_header *header);
/* Checks the database's own structure. */
limbus_status store_check(store *s);

/* Both are in transactions, and `to` holds no gallery. Calls `copied` after each batch of rows, with the highest id of
 * a person that it has reached. */
limbus_status store_copy(store *from, store *to, void (*copied)(void *context, int64_t person), void *context);
