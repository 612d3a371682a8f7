/* The driver for a gallery in PostgreSQL: a module, so that only those who use it need libpq. */
#include <endian.h>
#include <libpq-fe.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gallery/driver.h"

enum { TYPE_BYTEA = 17, TYPE_BIGINT = 20, BINARY = 1 };

#define WRITERS_LOCK "1280131666" /* of the database's advisory locks */

typedef struct {
    sql_connection base;
    PGconn *server;
} server_connection;

static limbus_status fail(server_connection *c, limbus_status status, const char *lead, const char *text) {
    snprintf(c->base.error, sizeof c->base.error, "%s: %.*s", lead, (int)strcspn(text, "\n"), text);
    return status;
}

/* Takes the result, and goes by the class of its SQLSTATE. */
static limbus_status finish(server_connection *c, PGresult *result) {
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE), *text = PQerrorMessage(c->server);
    limbus_status status;
    c->base.lost = PQstatus(c->server) != CONNECTION_OK;
    if (PQresultStatus(result) == PGRES_COMMAND_OK || PQresultStatus(result) == PGRES_TUPLES_OK)
        status = LIMBUS_OK;
    else if (c->base.lost || !state || strncmp(state, "57", 2) == 0 || strncmp(state, "08", 2) == 0)
        c->base.lost = true, status = fail(c, LIMBUS_UNAVAILABLE, "lost the database", text);
    else if (strncmp(state, "55", 2) == 0 || strncmp(state, "40", 2) == 0)
        status = fail(c, LIMBUS_UNAVAILABLE, "the gallery is busy", text);
    else if (strncmp(state, "XX", 2) == 0 || strcmp(state, "42P01") == 0 || strcmp(state, "42703") == 0)
        status = fail(c, LIMBUS_BAD_GALLERY, "the gallery is damaged", text);
    else
        status = fail(c, LIMBUS_FILE_ERROR, "the database refused", text);
    PQclear(result);
    return status;
}

static sql_value value_at(const PGresult *result, int row, int column) {
    const char *bytes = PQgetvalue(result, row, column);
    const size_t size = (size_t)PQgetlength(result, row, column);
    uint64_t integer;
    if (PQftype(result, column) != TYPE_BIGINT || size != sizeof integer)
        return (sql_value){.bytes = size ? bytes : NULL, .size = size};
    memcpy(&integer, bytes, sizeof integer);
    return (sql_value){.integer = (int64_t)be64toh(integer)};
}

static limbus_status run(sql_connection *connection, const char *sql, const sql_value *parameters, int count,
                         sql_row_reader *read, void *context) {
    server_connection *c = (server_connection *)connection;
    uint64_t integers[MAX_COLUMNS];
    Oid types[MAX_COLUMNS];
    const char *values[MAX_COLUMNS];
    int sizes[MAX_COLUMNS], formats[MAX_COLUMNS];
    for (int i = 0; i < count; i++) {
        const sql_value *p = &parameters[i];
        integers[i] = htobe64((uint64_t)p->integer);
        types[i] = p->bytes ? TYPE_BYTEA : TYPE_BIGINT;
        values[i] = p->bytes ? p->bytes : (const char *)&integers[i];
        sizes[i] = (int)(p->bytes ? p->size : sizeof *integers);
        formats[i] = BINARY;
    }
    PGresult *result = PQexecParams(c->server, sql, count, types, values, sizes, formats, BINARY);
    bool more = read;
    for (int r = 0; more && r < PQntuples(result); r++) {
        sql_value row[MAX_COLUMNS] = {{0}};
        for (int i = 0; i < PQnfields(result) && i < MAX_COLUMNS; i++)
            row[i] = value_at(result, r, i);
        more = read(context, row);
    }
    return finish(c, result);
}

static void discard_notice(void *context, const char *message) {
    (void)context, (void)message;
}

static limbus_status open_server(const char *location, bool create, sql_connection **connection) {
    (void)create; /* the database must exist; the store makes the tables */
    server_connection *c = calloc(1, sizeof *c);
    *connection = (sql_connection *)c;
    if (!c)
        return LIMBUS_NO_MEMORY;
    PQconninfoOption *parsed = PQconninfoParse(location, NULL);
    PQconninfoFree(parsed);
    if (!parsed) /* libpq's message would quote the address, password and all */
        return fail(c, LIMBUS_BAD_ARGUMENT, "the database's address is malformed",
                    "expected postgresql://USER@HOST:PORT/DATABASE, with special characters percent-encoded");
    /* A dead network shows within seconds. What the address says overrides these, since it comes last. */
    const char *const names[] = {"connect_timeout",
                                 "tcp_user_timeout",
                                 "keepalives_idle",
                                 "keepalives_interval",
                                 "application_name",
                                 "dbname",
                                 NULL};
    const char *const values[] = {"5", "10000", "5", "2", "limbus", location, NULL};
    c->server = PQconnectdbParams(names, values, true);
    if (PQstatus(c->server) != CONNECTION_OK)
        return fail(c, LIMBUS_UNAVAILABLE, "cannot reach the database", PQerrorMessage(c->server));
    PQsetNoticeProcessor(c->server, discard_notice, NULL);
    /* Every other setting of synchronous_commit waits for the disk, and some for a standby too. */
    return finish(c, PQexec(c->server, "SELECT set_config('synchronous_commit', 'on', false)"
                                       " WHERE current_setting('synchronous_commit') = 'off'"));
}

static void close_server(sql_connection *connection) {
    PQfinish(((server_connection *)connection)->server);
    free(connection);
}

static limbus_status begin(sql_connection *connection, bool writing, double patience) {
    server_connection *c = (server_connection *)connection;
    /* A writer must see what the one before it committed, so it takes no snapshot before the lock. One that stalls
     * loses its turn, and cannot hold up the fleet. */
    char write[256];
    snprintf(write, sizeof write,
             "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = %d;"
             "SET LOCAL idle_in_transaction_session_timeout = '30s'; SELECT pg_advisory_xact_lock(" WRITERS_LOCK ")",
             (int)(1000 * patience) + 1);
    return finish(c, PQexec(c->server, writing ? write : "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"));
}

__attribute__((visibility("default"))) const sql_driver LIMBUS_DRIVER = {
    .version = DRIVER_VERSION,
    .key_type = "BIGINT",
    .table_options = "WITH (toast_tuple_target = 8160)", /* keeps a record in its row, uncompressed */
    .census = "SELECT count(*), 0::bigint FROM pg_class WHERE relname = 'limbus_gallery' AND pg_table_is_visible(oid)",
    .open = open_server,
    .close = close_server,
    .begin = begin,
    .run = run,
};
