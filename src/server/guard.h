/* Who may ask, from where, and how often. Any thread may call these. */
#pragma once

#include <pthread.h>

#include "server/exchange.h"
#include "server/limiter.h"
#include "server/secret.h"

enum { SESSION_SECONDS = 12 * 3600, SESSION_SIZE = 32 + SIGNATURE_SIZE };

typedef struct {
    secret token, kiosk_token;
    bool tls;
    const char *origin; /* by which a proxy in front is reached, such as "https://door.example"; or NULL */
    double rate;        /* requests a second, from one client in one role */
} guard_settings;

typedef struct {
    guard_settings settings;
    pthread_mutex_t lock;
    limiter requests, wrong_tokens, rejections;
} guard;

void guard_init(guard *g, guard_settings settings);

/* Each returns a response with the status 0 if the request may go on. */
response guard_check_origin(const guard *g, const request *r, bool is_page);
response guard_check_caller(guard *g, const request *r, caller_role needed);
/* Failed verifications of one person are limited, so that nobody can try image after image until one fits. */
response guard_check_rejections(guard *g, int64_t person);
void guard_note_rejection(guard *g, int64_t person);

/* A session stands in for the token until it ends or the token changes. It is signed, not stored, so it outlasts a
 * restart. */
void guard_session(const guard *g, int64_t ends, char session[SESSION_SIZE]);
/* Whether the request bears the token itself. */
bool guard_sees_token(const guard *g, const request *r);
