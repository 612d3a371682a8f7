/* The driver for a gallery in a file. */
#include <limits.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "gallery/driver.h"
#include "gallery/scrub.h"

static const double READER_PATIENCE = 30; /* seconds; a reader waits only while the journal is set up or recovered */

typedef struct {
    sql_connection base;
    sqlite3 *db;
    scrubber scrubber;
    bool has_log;
    double patience, waiting_since;
} file_connection;

static limbus_status explain(file_connection *c, int result) {
    const int cause = sqlite3_system_errno(c->db);
    const char *text = sqlite3_errmsg(c->db), *lead = "cannot use the gallery";
    limbus_status status = LIMBUS_FILE_ERROR;
    switch (result & 0xff) {
    case SQLITE_OK:
    case SQLITE_DONE:
    case SQLITE_ROW:
        return LIMBUS_OK;
    case SQLITE_NOMEM:
        status = LIMBUS_NO_MEMORY;
        break;
    case SQLITE_BUSY:
        status = LIMBUS_UNAVAILABLE, lead = "the gallery is busy", text = "another program is changing it";
        break;
    case SQLITE_NOTADB:
    case SQLITE_CORRUPT:
    case SQLITE_CONSTRAINT:
    case SQLITE_ERROR: /* our statements fail only where a table is not as we made it */
        status = LIMBUS_BAD_GALLERY, lead = "the file is damaged, or not a gallery";
        break;
    case SQLITE_READONLY:
    case SQLITE_CANTOPEN:
        text = "it must be a file that this user may write, in a folder that exists and is writable too";
        break;
    case SQLITE_IOERR:
        text = cause ? strerror(cause) : text;
        break;
    default:
        break;
    }
    snprintf(c->base.error, sizeof c->base.error, "%s: %s", lead, text);
    return status;
}

/* SQLite's own handler backs off to 100 ms, and so loses every turn to a writer that seldom pauses. */
static int wait_a_moment(void *context, int tries) {
    file_connection *c = context;
    if (tries == 0)
        c->waiting_since = seconds_now();
    sqlite3_sleep(1);
    return seconds_now() - c->waiting_since < c->patience;
}

static int execute(file_connection *c, const char *sql) {
    return sqlite3_exec(c->db, sql, NULL, NULL, NULL);
}

static limbus_status run(sql_connection *connection, const char *sql, const sql_value *parameters, int count,
                         sql_row_reader *read, void *context) {
    file_connection *c = (file_connection *)connection;
    sqlite3_stmt *statement;
    int result = sqlite3_prepare_v2(c->db, sql, -1, &statement, NULL);
    for (int i = 0; i < count && result == SQLITE_OK; i++)
        result = parameters[i].bytes
                     ? sqlite3_bind_blob64(statement, i + 1, parameters[i].bytes, parameters[i].size, SQLITE_STATIC)
                     : sqlite3_bind_int64(statement, i + 1, parameters[i].integer);
    for (bool more = result == SQLITE_OK; more && (result = sqlite3_step(statement)) == SQLITE_ROW;) {
        sql_value row[MAX_COLUMNS] = {{0}};
        for (int i = 0; i < sqlite3_column_count(statement) && i < MAX_COLUMNS; i++)
            if (sqlite3_column_type(statement, i) == SQLITE_INTEGER) {
                row[i].integer = sqlite3_column_int64(statement, i);
            } else {
                row[i].bytes = sqlite3_column_blob(statement, i);
                row[i].size = row[i].bytes ? (size_t)sqlite3_column_bytes(statement, i) : 0;
            }
        more = !read || read(context, row);
    }
    const limbus_status status = explain(c, result);
    sqlite3_finalize(statement);
    return status;
}

static limbus_status open_file(const char *location, bool create, sql_connection **connection) {
    file_connection *c = calloc(1, sizeof *c);
    *connection = (sql_connection *)c;
    if (!c)
        return LIMBUS_NO_MEMORY;
    char path[PATH_MAX + 2] = ":memory:";
    if (location) /* the dot keeps SQLite from giving ":memory:" and "file:" their special meanings */
        snprintf(path, sizeof path, "%s%s", location[0] == '/' ? "" : "./", location);
    const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | (create ? SQLITE_OPEN_CREATE : 0);
    TRY(explain(c, sqlite3_open_v2(path, &c->db, flags, NULL)));
    c->patience = READER_PATIENCE;
    scrub_pages_of(c->db, &c->scrubber);
    sqlite3_busy_handler(c->db, wait_a_moment, c);
    sqlite3_db_config(c->db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(c->db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    sqlite3_db_config(c->db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    /* None of these changes a file that exists. Six records of one sample fill a page of 16 KiB. */
    return explain(c, execute(c, "PRAGMA page_size = 16384; PRAGMA cache_size = -512; PRAGMA cell_size_check = ON;"
                                 "PRAGMA synchronous = EXTRA; PRAGMA secure_delete = ON;"
                                 "PRAGMA journal_size_limit = 33554432"));
}

static void close_file(sql_connection *connection) {
    sqlite3_close(((file_connection *)connection)->db);
    free(connection);
}

static bool note_true(void *flag, const sql_value *row) {
    *(bool *)flag = row[0].integer;
    return false;
}

/* A write-ahead log lets readers and a writer work at once. It starts only when a gallery that exists is changed, so a
 * fresh backup is one plain file, which opens on a read-only disk too. */
static limbus_status start_log(file_connection *c, double patience) {
    bool is_gallery = false;
    TRY(run(&c->base, SQLITE_DRIVER.census, NULL, 0, note_true, &is_gallery));
    int result = SQLITE_OK;
    const double start = seconds_now();
    while (is_gallery && (result = execute(c, "PRAGMA journal_mode = WAL")) == SQLITE_BUSY &&
           seconds_now() - start < patience) /* this statement does not always wait by itself */
        sqlite3_sleep(1);
    c->has_log = is_gallery && result == SQLITE_OK;
    return explain(c, result);
}

static limbus_status begin(sql_connection *connection, bool writing, double patience) {
    file_connection *c = (file_connection *)connection;
    int moved = 0;
    sqlite3_file_control(c->db, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    if (moved) { /* what we wrote would be lost with the old file */
        snprintf(c->base.error, sizeof c->base.error, "the gallery's file was moved or replaced: open it again");
        return LIMBUS_FILE_ERROR;
    }
    c->patience = patience;
    limbus_status status = writing && !c->has_log ? start_log(c, patience) : LIMBUS_OK;
    if (!status)
        status = explain(c, execute(c, writing ? "BEGIN IMMEDIATE" : "BEGIN"));
    c->patience = READER_PATIENCE;
    return status;
}

static limbus_status purge(sql_connection *connection, double patience) {
    file_connection *c = (file_connection *)connection;
    c->patience = patience;
    const int result = sqlite3_wal_checkpoint_v2(c->db, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
    sqlite3_db_release_memory(c->db); /* the cached pages are not scrubbed */
    c->patience = READER_PATIENCE;
    return explain(c, result);
}

const sql_driver SQLITE_DRIVER = {
    .version = DRIVER_VERSION,
    .key_type = "INTEGER",
    .table_options = "",
    .census = "SELECT count(*) FILTER (WHERE name = 'limbus_gallery'), count(*) FROM sqlite_schema",
    .damage = "SELECT * FROM pragma_integrity_check WHERE integrity_check != 'ok'",
    .open = open_file,
    .close = close_file,
    .begin = begin,
    .run = run,
    .purge = purge,
};
