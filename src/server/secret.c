#include "server/secret.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/status.h"

secret secret_new(void) {
    unsigned char bits[16];
    secret s = {0};
    randombytes_buf(bits, sizeof bits);
    sodium_bin2hex(s.text, sizeof s.text, bits, sizeof bits);
    return s;
}

static limbus_status parse_secret(byte_buffer file, secret *s) {
    const uint8_t *start = file.data + byte_order_mark_size(file), *end = file.data + file.size;
    while (start < end && isspace(*start))
        start++;
    while (start < end && isspace(end[-1]))
        end--;
    bool valid = end - start >= SHORTEST_SECRET && end - start < SECRET_SIZE;
    for (const uint8_t *c = start; valid && c < end; c++)
        valid = *c >= ' ' && *c <= '~';
    if (!valid)
        return FAIL(LIMBUS_BAD_ARGUMENT,
                    "it must hold one line of %d to %d ASCII characters; delete it to get a new one", SHORTEST_SECRET,
                    SECRET_SIZE - 1);
    *s = (secret){0};
    memcpy(s->text, start, end - start);
    return LIMBUS_OK;
}

static limbus_status create(const char *path, secret *s) {
    *s = secret_new();
    const int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0)
        return FAIL(LIMBUS_FILE_ERROR, "cannot make %s: %s", path, strerror(errno));
    limbus_status status = LIMBUS_OK;
    if (dprintf(file, "%s\n", s->text) < 0 || fsync(file) != 0) {
        status = FAIL(LIMBUS_FILE_ERROR, "cannot write %s: %s", path, strerror(errno));
        unlink(path);
    }
    close(file);
    return status;
}

limbus_status secret_load(const char *path, secret *s, bool *is_new) {
    *is_new = access(path, F_OK) != 0;
    if (*is_new)
        return create(path, s);
    byte_buffer file = {0};
    limbus_status status = file_read(path, 4 * (size_t)SECRET_SIZE, &file);
    if (!status) {
        status = parse_secret(file, s);
        free(file.data);
    }
    return status ? FAIL(status, "%s: %s", path, limbus_last_error()) : LIMBUS_OK;
}

bool is_secret(const char *expected, const char *text) {
    unsigned char hashes[2][crypto_generichash_BYTES];
    crypto_generichash(hashes[0], sizeof hashes[0], (const unsigned char *)expected, strlen(expected), NULL, 0);
    crypto_generichash(hashes[1], sizeof hashes[1], (const unsigned char *)text, strlen(text), NULL, 0);
    return expected[0] && sodium_memcmp(hashes[0], hashes[1], sizeof hashes[0]) == 0;
}

void secret_sign(const secret *s, int64_t time, const char *message, char signature[SIGNATURE_SIZE]) {
    char prefix[32];
    snprintf(prefix, sizeof prefix, "%" PRId64 ".", time);
    crypto_auth_hmacsha256_state state;
    unsigned char mac[crypto_auth_hmacsha256_BYTES];
    crypto_auth_hmacsha256_init(&state, (const unsigned char *)s->text, strlen(s->text));
    crypto_auth_hmacsha256_update(&state, (const unsigned char *)prefix, strlen(prefix));
    crypto_auth_hmacsha256_update(&state, (const unsigned char *)message, strlen(message));
    crypto_auth_hmacsha256_final(&state, mac);
    sodium_bin2hex(signature, SIGNATURE_SIZE, mac, sizeof mac);
}
