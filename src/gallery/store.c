#include "gallery/store.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/maths.h"
#include "gallery/person.h"

/* Every table's first column is an integer key, named id. */
static const struct {
    const char *name, *other_columns;
} TABLES[] = {
    {"limbus_gallery", "format BIGINT, gallery_id BYTEA, revision BIGINT, key_check BIGINT, encoder_id BIGINT,"
                       "people BIGINT, eyes BIGINT, samples BIGINT, last_person BIGINT, last_station BIGINT"},
    {"limbus_stations", "public_key BYTEA UNIQUE, sealed_key BYTEA, record BYTEA"},
    {"limbus_people", "name_tag BYTEA UNIQUE, eyes BIGINT, samples BIGINT, record BYTEA"},
    {"limbus_changes", "person BIGINT"},
    {"limbus_events", "time BIGINT, kind BIGINT, person BIGINT, station BIGINT"},
    {"limbus_crops", "record BYTEA"},
};

bool is_database_address(const char *location) {
    return location && (strncmp(location, "postgresql://", 13) == 0 || strncmp(location, "postgres://", 11) == 0);
}

/* The module stays loaded: libpq's own libraries cannot be unloaded safely. */
static limbus_status load_postgres(const sql_driver **driver) {
    char path[PATH_MAX];
    TRY(path_beside_code("limbus-postgres.so", path));
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!module)
        return FAIL(LIMBUS_FILE_ERROR, "a gallery in PostgreSQL needs the package limbus-postgres: %s", dlerror());
    *driver = dlsym(module, "LIMBUS_DRIVER");
    if (!*driver || (*driver)->version != DRIVER_VERSION)
        return FAIL(LIMBUS_FILE_ERROR, "%s is from another version of Limbus", path);
    return LIMBUS_OK;
}

static limbus_status passed_on(const store *s, limbus_status status) {
    if (!status)
        return LIMBUS_OK;
    const bool is_file = s->location && !is_database_address(s->location);
    return FAIL(status, "%s%s%s", is_file ? s->location : "", is_file ? ": " : "",
                s->connection ? s->connection->error : limbus_status_message(status));
}

static void disconnect(store *s) {
    if (s->connection)
        s->driver->close(s->connection);
    s->connection = NULL;
}

static limbus_status connect_to(store *s, bool create) {
    disconnect(s);
    const limbus_status status = passed_on(s, s->driver->open(s->location, create, &s->connection));
    if (status)
        disconnect(s);
    return status;
}

limbus_status store_open(const char *location, bool create, store *s) {
    *s = (store){.driver = &SQLITE_DRIVER, .location = location ? strdup(location) : NULL};
    if (location && !s->location)
        return FAIL_PLAIN(LIMBUS_NO_MEMORY);
    if (location && (!location[0] || strlen(location) >= PATH_MAX))
        return FAIL(LIMBUS_BAD_ARGUMENT, "the gallery's location is empty or too long");
    if (is_database_address(location))
        TRY(load_postgres(&s->driver));
    else if (location && !create && access(location, F_OK) != 0 && errno == ENOENT)
        return FAIL(LIMBUS_NO_GALLERY, "there is no gallery %s: the first enrolment makes it", location);
    return connect_to(s, create);
}

void store_close(store *s) {
    disconnect(s);
    free(s->location);
    s->location = NULL;
}

static void roll_back(store *s) {
    if (s->connection && !s->connection->lost)
        s->driver->run(s->connection, "ROLLBACK", NULL, 0, NULL, NULL);
}

limbus_status store_begin(store *s, bool writing, double patience) {
    limbus_status status = LIMBUS_OK;
    if (s->connection && !s->connection->lost)
        status = passed_on(s, s->driver->begin(s->connection, writing, patience));
    if (!s->connection || s->connection->lost) { /* a loss shows only when the connection is next used */
        TRY(connect_to(s, false));
        status = passed_on(s, s->driver->begin(s->connection, writing, patience));
    }
    if (status)
        roll_back(s);
    return status;
}

limbus_status store_end(store *s, limbus_status status) {
    if (!status) {
        status = store_execute(s, "COMMIT", NO_PARAMETERS);
        if (status && s->connection->lost)
            set_last_error("%s; a change may or may not have been stored, and is safe to repeat", limbus_last_error());
    }
    if (status)
        roll_back(s);
    return status;
}

limbus_status store_purge(store *s, double patience) {
    return s->connection && s->driver->purge ? passed_on(s, s->driver->purge(s->connection, patience)) : LIMBUS_OK;
}

typedef struct {
    row_visitor *visit;
    void *context;
    limbus_status status;
} visit_state;

static bool visit_row(void *context, const sql_value *row) {
    visit_state *state = context;
    state->status = state->visit(state->context, row);
    return !state->status;
}

limbus_status store_query(store *s, row_visitor *visit, void *context, const char *sql, const sql_value *parameters,
                          int count) {
    visit_state state = {visit, context, LIMBUS_OK};
    TRY(passed_on(s, s->driver->run(s->connection, sql, parameters, count, visit ? visit_row : NULL, &state)));
    return state.status;
}

limbus_status store_execute(store *s, const char *sql, const sql_value *parameters, int count) {
    return store_query(s, NULL, NULL, sql, parameters, count);
}

static limbus_status take_integer(void *value, const sql_value *row) {
    *(int64_t *)value = row[0].integer;
    return LIMBUS_OK;
}

limbus_status store_integer(store *s, int64_t *value, const char *sql, const sql_value *parameters, int count) {
    *value = 0;
    return store_query(s, take_integer, value, sql, parameters, count);
}

static limbus_status take_census(void *holds, const sql_value *row) {
    *(bool *)holds = row[0].integer;
    return !row[0].integer && row[1].integer ? FAIL(LIMBUS_BAD_GALLERY, "the file is a database, but not a gallery")
                                             : LIMBUS_OK;
}

limbus_status store_holds_gallery(store *s, bool *holds) {
    *holds = false;
    return store_query(s, take_census, holds, s->driver->census, NO_PARAMETERS);
}

static limbus_status create_tables(store *s) {
    for (int i = 0; i < COUNT(TABLES); i++) {
        char sql[512];
        snprintf(sql, sizeof sql, "CREATE TABLE %s (id %s PRIMARY KEY, %s) %s", TABLES[i].name, s->driver->key_type,
                 TABLES[i].other_columns, s->driver->table_options);
        TRY(store_execute(s, sql, NO_PARAMETERS));
    }
    return store_execute(s, "CREATE INDEX limbus_events_by_person ON limbus_events (person, id)", NO_PARAMETERS);
}

limbus_status store_create(store *s, const store_header *header) {
    TRY(create_tables(s));
    TRY(store_execute(s, "INSERT INTO limbus_gallery (id, format, gallery_id) VALUES (1, $1, $2)",
                      VALUES(INTEGER(GALLERY_FORMAT), BYTES(header->id, sizeof header->id))));
    return store_write_header(s, header);
}

static limbus_status take_header(void *context, const sql_value *row) {
    store_header *h = context;
    if (row[1].integer > GALLERY_FORMAT)
        return FAIL(LIMBUS_BAD_GALLERY, "the gallery has format %lld, and this version reads %d: update Limbus",
                    (long long)row[1].integer, GALLERY_FORMAT);
    if (row[1].integer != GALLERY_FORMAT || row[2].size != sizeof h->id)
        return LIMBUS_OK;
    *h = (store_header){.revision = row[3].integer,
                        .key_check = row[4].integer,
                        .encoder_id = row[5].integer,
                        .people = row[6].integer,
                        .eyes = row[7].integer,
                        .samples = row[8].integer,
                        .last_person = row[9].integer,
                        .last_station = row[10].integer};
    memcpy(h->id, row[2].bytes, sizeof h->id);
    return LIMBUS_OK;
}

static bool is_count(int64_t value) {
    return value >= 0 && value <= (int64_t)1 << 48;
}

limbus_status store_read_header(store *s, store_header *h) {
    *h = (store_header){.revision = -1};
    TRY(store_query(s, take_header, h, "SELECT * FROM limbus_gallery", NO_PARAMETERS));
    if (is_count(h->revision) && is_count(h->people) && is_count(h->eyes) && is_count(h->samples) &&
        is_count(h->last_person) && is_count(h->last_station) && h->people <= h->last_person)
        return LIMBUS_OK;
    return FAIL(LIMBUS_BAD_GALLERY, "the gallery's header is damaged");
}

limbus_status store_write_header(store *s, const store_header *h) {
    return store_execute(s,
                         "UPDATE limbus_gallery SET revision = $1, key_check = $2, encoder_id = $3, people = $4,"
                         " eyes = $5, samples = $6, last_person = $7, last_station = $8",
                         VALUES(INTEGER(h->revision), INTEGER(h->key_check), INTEGER(h->encoder_id), INTEGER(h->people),
                                INTEGER(h->eyes), INTEGER(h->samples), INTEGER(h->last_person),
                                INTEGER(h->last_station)));
}

static limbus_status take_damage(void *context, const sql_value *row) {
    (void)context;
    return FAIL(LIMBUS_BAD_GALLERY, "the file is damaged: %.*s", (int)row[0].size, (const char *)row[0].bytes);
}

limbus_status store_check(store *s) {
    return s->driver->damage ? store_query(s, take_damage, NULL, s->driver->damage, NO_PARAMETERS) : LIMBUS_OK;
}

typedef struct {
    store *to;
    char insert[128];
    int columns;
    int64_t last_id;
} table_copy;

static limbus_status copy_row(void *context, const sql_value *row) {
    table_copy *copy = context;
    if (row[0].integer <= copy->last_id)
        return FAIL(LIMBUS_BAD_GALLERY, "the gallery is damaged: its rows are out of order");
    copy->last_id = row[0].integer;
    return store_execute(copy->to, copy->insert, row, copy->columns);
}

limbus_status store_copy(store *from, store *to, void (*copied)(void *context, int64_t person), void *context) {
    TRY(create_tables(to));
    for (int i = 0; i < COUNT(TABLES); i++) {
        table_copy copy = {.to = to, .columns = 1};
        char select[128];
        snprintf(select, sizeof select, "SELECT * FROM %s WHERE id > $1 ORDER BY id LIMIT 256", TABLES[i].name);
        char *end = copy.insert + sprintf(copy.insert, "INSERT INTO %s VALUES ($1", TABLES[i].name);
        for (const char *column = TABLES[i].other_columns; column; column = strchr(column + 1, ','))
            end += sprintf(end, ", $%d", ++copy.columns);
        sprintf(end, ")");
        for (int64_t after = -1; after < copy.last_id;) {
            after = copy.last_id;
            TRY(store_query(from, copy_row, &copy, select, VALUES(INTEGER(after))));
            if (i == COUNT(TABLES) - 1) /* crops are most of the bytes */
                copied(context, person_of_sample(copy.last_id));
        }
    }
    return LIMBUS_OK;
}

void store_remove_file(const char *location) {
    const char *const ENDINGS[] = {"", "-wal", "-shm"};
    for (int i = 0; i < COUNT(ENDINGS); i++) {
        char path[PATH_MAX + 8];
        snprintf(path, sizeof path, "%s%s", location, ENDINGS[i]);
        unlink(path);
    }
}
