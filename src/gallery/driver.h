/* What a database must do to hold a gallery. store.c has the SQL, which is the same for all.
 * A driver may be a module, so it uses nothing else of the library. */
#pragma once

#include "base/status.h"

enum { DRIVER_VERSION = 1, MAX_COLUMNS = 11 };

/* Bytes if `bytes` is not NULL; else an integer. */
typedef struct {
    int64_t integer;
    const void *bytes;
    size_t size;
} sql_value;

/* The row has MAX_COLUMNS values, zero past its last, which are valid during the call. It must not use the same
 * connection. Returning false ends the query, which then succeeds. */
typedef bool sql_row_reader(void *context, const sql_value *row);

/* Each driver's connection starts with this. It belongs to one thread at a time. */
typedef struct {
    char error[ERROR_MESSAGE_SIZE]; /* of the last failure */
    bool lost;                      /* only a new connection can go on */
} sql_connection;

typedef struct {
    int version;
    const char *key_type; /* of a 64-bit primary key */
    const char *table_options;
    const char *census; /* a query for one row: whether the gallery's tables exist, and whether others forbid them */
    const char *damage; /* a query for a row of text on each fault in the database's own structure; may be NULL */

    /* Sets `connection` even on failure, for its error, unless memory is out. */
    limbus_status (*open)(const char *location, bool create, sql_connection **connection);
    void (*close)(sql_connection *connection);
    /* A reader sees one moment throughout. There is one writer at a time, which waits `patience` seconds for its turn.
     * COMMIT returns once the change is durable. */
    limbus_status (*begin)(sql_connection *connection, bool writing, double patience);
    /* One statement, whose parameters first appear in the order $1, $2, ... `read` may be NULL. */
    limbus_status (*run)(sql_connection *connection, const char *sql, const sql_value *parameters, int count,
                         sql_row_reader *read, void *context);
    /* Outside a transaction: erases old versions of rows from the journal. May be NULL. */
    limbus_status (*purge)(sql_connection *connection, double patience);
} sql_driver;

extern const sql_driver SQLITE_DRIVER;
