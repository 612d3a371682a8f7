#include "gallery/cipher.h"

#include <sodium.h>
#include <string.h>

enum { NONCE_BYTES = crypto_aead_xchacha20poly1305_ietf_NPUBBYTES };
_Static_assert(CIPHER_OVERHEAD == crypto_aead_xchacha20poly1305_ietf_ABYTES + NONCE_BYTES, "nothing else is added");

secret_key random_key(void) {
    secret_key key;
    randombytes_buf(key.bytes, sizeof key.bytes);
    return key;
}

secret_key derive_key(const secret_key *from, key_purpose purpose) {
    secret_key key;
    crypto_kdf_derive_from_key(key.bytes, sizeof key.bytes, purpose, "limbus-1", from->bytes);
    return key;
}

gallery_key expand_key(const secret_key *master) {
    gallery_key key = {*master, derive_key(master, FOR_RECORDS), derive_key(master, FOR_NAMES), 0};
    const secret_key check = derive_key(master, FOR_CHECK);
    memcpy(&key.check, check.bytes, sizeof key.check);
    return key;
}

void encrypt_record(const secret_key *key, record_kind kind, int64_t id, const void *plain, size_t size, void *sealed) {
    const int64_t place[] = {kind, id};
    uint8_t *nonce = (uint8_t *)sealed + size + CIPHER_OVERHEAD - NONCE_BYTES;
    randombytes_buf(nonce, NONCE_BYTES);
    crypto_aead_xchacha20poly1305_ietf_encrypt(sealed, NULL, plain, size, (const uint8_t *)place, sizeof place, NULL,
                                               nonce, key->bytes);
}

bool decrypt_record(const secret_key *key, record_kind kind, int64_t id, const void *sealed, size_t size, void *plain) {
    const int64_t place[] = {kind, id};
    return size >= CIPHER_OVERHEAD && crypto_aead_xchacha20poly1305_ietf_decrypt(
                                          plain, NULL, NULL, sealed, size - NONCE_BYTES, (const uint8_t *)place,
                                          sizeof place, (const uint8_t *)sealed + size - NONCE_BYTES, key->bytes) == 0;
}

void tag_name(const gallery_key *key, const char *name, uint8_t tag[NAME_TAG_BYTES]) {
    crypto_generichash(tag, NAME_TAG_BYTES, (const uint8_t *)name, strlen(name), key->names.bytes, KEY_BYTES);
}
