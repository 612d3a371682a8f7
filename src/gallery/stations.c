#include "gallery/stations.h"

#include <sodium.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "gallery/key_file.h"
#include "gallery/names.h"
#include "gallery/state.h"

/* Under the gallery's key, so that whoever runs the database cannot add a station. */
typedef struct {
    uint8_t public_key[crypto_box_PUBLICKEYBYTES];
    secret_key proof;
    char name[LIMBUS_NAME_SIZE];
} station_record;

/* Anyone can seal a box. The proof shows the station that this one is from a holder of the gallery's key. */
typedef struct {
    secret_key master, proof;
} grant;

typedef struct {
    station_record record;
    uint8_t private_key[crypto_box_SECRETKEYBYTES];
} identity;

static identity identity_of(const secret_key *secret) {
    identity own = {.record.proof = derive_key(secret, FOR_PROOF)};
    const secret_key seed = derive_key(secret, FOR_KEY_PAIR);
    crypto_box_seed_keypair(own.record.public_key, own.private_key, seed.bytes);
    return own;
}

static limbus_status write_station(limbus_gallery *g, const gallery_key *key, int64_t id, const station_record *r) {
    const grant granted = {key->master, r->proof};
    uint8_t sealed_key[sizeof granted + crypto_box_SEALBYTES], sealed[sizeof *r + CIPHER_OVERHEAD];
    if (crypto_box_seal(sealed_key, (const uint8_t *)&granted, sizeof granted, r->public_key) != 0)
        return FAIL(LIMBUS_BAD_GALLERY, "the key of station %lld is damaged", (long long)id);
    encrypt_record(&key->records, RECORD_STATION, id, r, sizeof *r, sealed);
    TRY(store_execute(&g->store, "DELETE FROM limbus_stations WHERE id = $1", VALUES(INTEGER(id))));
    return store_execute(&g->store, "INSERT INTO limbus_stations VALUES ($1, $2, $3, $4)",
                         VALUES(INTEGER(id), BYTES(r->public_key, sizeof r->public_key),
                                BYTES(sealed_key, sizeof sealed_key), BYTES(sealed, sizeof sealed)));
}

static limbus_status admit(limbus_gallery *g, const char *name, const secret_key *secret) {
    station_record record = identity_of(secret).record;
    snprintf(record.name, sizeof record.name, "%s", name);
    return write_station(g, &g->key, ++g->header.last_station, &record);
}

static limbus_status locate_key_file(limbus_gallery *g, bool to_make) {
    char id[2 * GALLERY_ID_BYTES + 1], path[PATH_MAX];
    sodium_bin2hex(id, sizeof id, g->header.id, sizeof g->header.id);
    if (!g->key_file[0]) {
        TRY(key_file_locate(g->settings.key_file, g->store.location, id, to_make, path));
        memcpy(g->key_file, path, strlen(path) + 1);
    }
    return LIMBUS_OK;
}

/* Makes the key file, or takes the newest secret of one that is there. */
static limbus_status first_secret(limbus_gallery *g, secret_key *secret) {
    *secret = random_key();
    if (!g->store.location)
        return LIMBUS_OK;
    TRY(locate_key_file(g, true));
    const limbus_status status = access(g->key_file, F_OK) ? key_file_create(g->key_file, secret) : LIMBUS_NAME_TAKEN;
    g->key_is_new = !status;
    if (status != LIMBUS_NAME_TAKEN)
        return status;
    key_ring ring;
    TRY(key_file_read(g->key_file, &ring));
    *secret = ring.secrets[ring.count - 1];
    key_ring_free(&ring);
    return LIMBUS_OK;
}

limbus_status found_gallery(limbus_gallery *g) {
    const secret_key master = random_key();
    secret_key secret;
    TRY(first_secret(g, &secret));
    g->key = expand_key(&master);
    g->header.key_check = g->key.check;
    TRY(admit(g, "first", &secret));
    g->station = g->header.last_station;
    return store_write_header(&g->store, &g->header);
}

typedef struct {
    limbus_gallery *g;
    identity own;
    bool opened;
} unlocking;

static limbus_status open_grant(void *context, const sql_value *row) {
    unlocking *u = context;
    grant granted;
    if (row[1].size != sizeof granted + crypto_box_SEALBYTES ||
        crypto_box_seal_open((uint8_t *)&granted, row[1].bytes, row[1].size, u->own.record.public_key,
                             u->own.private_key) != 0 ||
        sodium_memcmp(&granted.proof, &u->own.record.proof, sizeof granted.proof) != 0 ||
        expand_key(&granted.master).check != u->g->header.key_check)
        return FAIL(LIMBUS_BAD_GALLERY, "the gallery's copy of its key is damaged or forged");
    u->g->key = expand_key(&granted.master);
    u->g->station = row[0].integer;
    u->opened = true;
    sodium_memzero(&granted, sizeof granted);
    return LIMBUS_OK;
}

limbus_status unlock_gallery(limbus_gallery *g) {
    TRY(locate_key_file(g, false));
    key_ring ring;
    TRY(key_file_read(g->key_file, &ring));
    unlocking u = {.g = g};
    limbus_status status = LIMBUS_OK;
    for (int i = ring.count - 1; i >= 0 && !status && !u.opened; i--) {
        u.own = identity_of(&ring.secrets[i]);
        status =
            store_query(&g->store, open_grant, &u, "SELECT id, sealed_key FROM limbus_stations WHERE public_key = $1",
                        VALUES(BYTES(u.own.record.public_key, sizeof u.own.record.public_key)));
    }
    sodium_memzero(&u.own, sizeof u.own);
    key_ring_free(&ring);
    if (status || u.opened)
        return status;
    return FAIL(
        LIMBUS_WRONG_KEY,
        "the key in %s does not open this gallery: it is another gallery's, an old copy, or a removed station's",
        g->key_file);
}

typedef struct {
    const gallery_key *key;
    int64_t id; /* 0 past the last */
    station_record record;
} station_cursor;

static limbus_status take_station(void *context, const sql_value *row) {
    station_cursor *c = context;
    c->id = row[0].integer;
    if (row[1].size != sizeof c->record + CIPHER_OVERHEAD ||
        !decrypt_record(&c->key->records, RECORD_STATION, c->id, row[1].bytes, row[1].size, &c->record))
        return FAIL(LIMBUS_BAD_GALLERY, "the record of station %lld is damaged or forged", (long long)c->id);
    c->record.name[LIMBUS_NAME_SIZE - 1] = 0;
    return LIMBUS_OK;
}

static limbus_status next_station(limbus_gallery *g, station_cursor *c) {
    const int64_t after = c->id;
    *c = (station_cursor){.key = &g->key};
    return store_query(&g->store, take_station, c,
                       "SELECT id, record FROM limbus_stations WHERE id > $1 ORDER BY id LIMIT 1",
                       VALUES(INTEGER(after)));
}

/* Gives 0 if there is none of that name. */
static limbus_status find_station(limbus_gallery *g, const char *name, int64_t *id) {
    station_cursor c = {0};
    do
        TRY(next_station(g, &c));
    while (c.id && strcmp(c.record.name, name) != 0);
    *id = c.id;
    return LIMBUS_OK;
}

static limbus_status encrypt_again(limbus_gallery *g, void *key) {
    return person_write(&g->store, key, g->record);
}

/* With `secret`, this station takes it for its own. Every station, this one too, unlocks the new key when it next sees
 * the header. */
static limbus_status change_key(limbus_gallery *g, const secret_key *secret) {
    const secret_key master = random_key();
    gallery_key key = expand_key(&master);
    TRY(each_person(g, encrypt_again, &key));
    station_cursor c = {0};
    for (;;) {
        TRY(next_station(g, &c));
        if (!c.id)
            break;
        if (secret && c.id == g->station) {
            const station_record renewed = identity_of(secret).record;
            memcpy(&c.record, &renewed, offsetof(station_record, name));
        }
        TRY(write_station(g, &key, c.id, &c.record));
    }
    g->header.key_check = key.check;
    g->erased = true;
    return LIMBUS_OK;
}

static limbus_status need_key_file(const limbus_gallery *g) {
    return g->store.location ? LIMBUS_OK : FAIL(LIMBUS_BAD_ARGUMENT, "a gallery in memory has no key file");
}

static limbus_status rotate(limbus_gallery *g, void *context) {
    (void)context;
    TRY(need_key_file(g));
    /* The file has both secrets before the gallery changes, so a crash at any moment leaves one that fits. */
    const secret_key secret = random_key();
    TRY(key_file_append(g->key_file, &secret));
    TRY(change_key(g, &secret));
    return audit_write(g, EVENT_ROTATE_KEY, 0);
}

limbus_status limbus_gallery_rotate_key(limbus_gallery *g) {
    return transact(g, WRITING, rotate, NULL);
}

typedef struct {
    char name[LIMBUS_NAME_SIZE];
    const char *key_file;
} station_request;

static limbus_status add_station(limbus_gallery *g, void *context) {
    const station_request *request = context;
    int64_t id;
    TRY(find_station(g, request->name, &id));
    if (id)
        return FAIL(LIMBUS_NAME_TAKEN, "there is a station '%s' already", request->name);
    const secret_key secret = random_key();
    TRY(admit(g, request->name, &secret));
    TRY(audit_write(g, EVENT_ADD_STATION, 0));
    return key_file_create(request->key_file, &secret);
}

limbus_status limbus_gallery_add_station(limbus_gallery *g, const char *name, const char *key_file) {
    station_request request = {.key_file = key_file};
    TRY(name_clean(name, request.name));
    return key_file ? transact(g, WRITING, add_station, &request) : FAIL_PLAIN(LIMBUS_BAD_ARGUMENT);
}

static limbus_status remove_station(limbus_gallery *g, void *name) {
    TRY(need_key_file(g));
    int64_t id;
    TRY(find_station(g, name, &id));
    if (!id)
        return FAIL(LIMBUS_BAD_ARGUMENT, "there is no station '%s'", (const char *)name);
    if (id == g->station)
        return FAIL(LIMBUS_BAD_ARGUMENT, "a station cannot remove itself: use another station's key");
    TRY(store_execute(&g->store, "DELETE FROM limbus_stations WHERE id = $1", VALUES(INTEGER(id))));
    TRY(change_key(g, NULL));
    return audit_write(g, EVENT_REMOVE_STATION, 0);
}

limbus_status limbus_gallery_remove_station(limbus_gallery *g, const char *name) {
    char clean[LIMBUS_NAME_SIZE];
    TRY(name_clean(name, clean));
    return transact(g, WRITING, remove_station, clean);
}

typedef struct {
    int64_t after;
    limbus_station *stations;
    int capacity, *count;
} station_page;

static limbus_status list_stations(limbus_gallery *g, void *context) {
    const station_page *page = context;
    for (station_cursor c = {.id = page->after}; *page->count < page->capacity;) {
        TRY(next_station(g, &c));
        if (!c.id)
            break;
        limbus_station *station = &page->stations[(*page->count)++];
        *station = (limbus_station){.id = c.id, .is_this = c.id == g->station};
        memcpy(station->name, c.record.name, sizeof station->name);
    }
    return LIMBUS_OK;
}

limbus_status limbus_gallery_stations(limbus_gallery *g, int64_t after, limbus_station *stations, int capacity,
                                      int *count) {
    if (!stations || !count)
        return FAIL_PLAIN(LIMBUS_BAD_ARGUMENT);
    *count = 0;
    return transact(g, READING, list_stations, &(station_page){after, stations, capacity, count});
}
