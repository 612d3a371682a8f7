/* Tokens and signing secrets: printable text, each in a file of its own. */
#pragma once

#include <sodium.h>

#include "limbus/limbus.h"

enum { SECRET_SIZE = 256, SHORTEST_SECRET = 16, SIGNATURE_SIZE = 2 * crypto_auth_hmacsha256_BYTES + 1 };

typedef struct {
    char text[SECRET_SIZE];
} secret;

/* 128 random bits, in hexadecimal. */
secret secret_new(void);
/* Reads the file, or makes it with a new secret, for its owner's eyes alone. */
limbus_status secret_load(const char *path, secret *s, bool *is_new);
/* Takes the same time however much of `text` is right. */
bool is_secret(const char *expected, const char *text);
/* HMAC-SHA256 of "TIME.MESSAGE", in hexadecimal. */
void secret_sign(const secret *s, int64_t time, const char *message, char signature[SIGNATURE_SIZE]);
