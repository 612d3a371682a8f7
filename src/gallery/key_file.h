/* A station's key file: its secrets, the newest last. Old ones stay, because they open old backups. */
#pragma once

#include "base/file.h"
#include "gallery/cipher.h"

enum { MAX_KEY_FILE_BYTES = 1 << 20 };

typedef struct {
    secret_key *secrets;
    int count;
} key_ring;

/* Where the key of the gallery with this id lies, or with `to_make` where a new one should: an absolute path.
 * `chosen` is the caller's choice, or NULL. */
limbus_status key_file_locate(const char *chosen, const char *location, const char *id, bool to_make,
                              char path[PATH_MAX]);

limbus_status key_file_parse(byte_buffer text, key_ring *ring);
/* Gives at least one secret, or fails. */
limbus_status key_file_read(const char *path, key_ring *ring);
void key_ring_free(key_ring *ring);

/* Both return once the secret is on the disk. The first fails with LIMBUS_NAME_TAKEN if the file exists. */
limbus_status key_file_create(const char *path, const secret_key *secret);
limbus_status key_file_append(const char *path, const secret_key *secret);
