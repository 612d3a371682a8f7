/* Authenticated encryption of records: XChaCha20-Poly1305. */
#pragma once

#include "limbus/limbus.h"

enum { KEY_BYTES = 32, NAME_TAG_BYTES = 16, CIPHER_OVERHEAD = 40 /* the authenticator and the nonce */ };

typedef struct {
    uint8_t bytes[KEY_BYTES];
} secret_key;

/* A record opens only as the kind and under the id that it was written for. */
typedef enum {
    RECORD_PERSON = 1,
    RECORD_CROP = 2,
    RECORD_STATION = 3,
    RECORD_MESSAGE = 4,
    RECORD_CHECKPOINT = 5,
} record_kind;

/* The numbers are part of the format. */
typedef enum {
    FOR_RECORDS = 1,
    FOR_NAMES = 2,
    FOR_CHECK = 3,
    FOR_KEY_PAIR = 4,
    FOR_PROOF = 5,
    FOR_WORK = 6,
} key_purpose;

secret_key random_key(void);
secret_key derive_key(const secret_key *from, key_purpose purpose);

/* The gallery's key, and what follows from it. */
typedef struct {
    secret_key master, records, names;
    int64_t check; /* public: tells keys apart */
} gallery_key;

gallery_key expand_key(const secret_key *master);

/* `sealed` takes `size` + CIPHER_OVERHEAD bytes, and may be `plain`. */
void encrypt_record(const secret_key *key, record_kind kind, int64_t id, const void *plain, size_t size, void *sealed);
/* `plain` takes `size` - CIPHER_OVERHEAD bytes. Returns false if the record is damaged, or the key wrong. */
bool decrypt_record(const secret_key *key, record_kind kind, int64_t id, const void *sealed, size_t size, void *plain);

/* Lets the store find a name that it cannot read. */
void tag_name(const gallery_key *key, const char *name, uint8_t tag[NAME_TAG_BYTES]);
