/* What the gallery parses: key files, names, and a person's record, as if a holder of the key had written it. */
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "gallery/key_file.h"
#include "gallery/names.h"
#include "gallery/person.h"

static void try_record(const uint8_t *data, size_t size) {
    static person_record record;
    const gallery_key key = expand_key(&(secret_key){{1}});
    uint8_t *sealed = malloc(size + CIPHER_OVERHEAD);
    encrypt_record(&key.records, RECORD_PERSON, 1, data, size, sealed);
    if (person_decrypt(&key, 1, sealed, size + CIPHER_OVERHEAD, &record) == LIMBUS_OK &&
        (!memchr(record.name, 0, sizeof record.name) || person_eyes(&record) < 1))
        abort();
    free(sealed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (sodium_init() < 0)
        abort();
    key_ring ring;
    if (key_file_parse((byte_buffer){(uint8_t *)data, size}, &ring) == LIMBUS_OK)
        key_ring_free(&ring);
    char name[LIMBUS_NAME_SIZE], *text = strndup((const char *)data, size);
    if (name_clean(text, name) == LIMBUS_OK && (!name_contains(name, name) || strpbrk(name, "\r\n\x1b")))
        abort();
    free(text);
    try_record(data, size);
    return 0;
}
