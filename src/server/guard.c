#include "server/guard.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"

static const double FAILURE_BURST = 10, FAILURE_SECONDS = 6, RATE_BURST_SECONDS = 2;

void guard_init(guard *g, guard_settings settings) {
    g->settings = settings;
    pthread_mutex_init(&g->lock, NULL);
    limiter_init(&g->requests, 1 / settings.rate, RATE_BURST_SECONDS * settings.rate);
    limiter_init(&g->wrong_tokens, FAILURE_SECONDS, FAILURE_BURST);
    limiter_init(&g->rejections, FAILURE_SECONDS, FAILURE_BURST);
}

static bool is_loopback_host(const char *host) {
    char name[INET6_ADDRSTRLEN + 2];
    struct in_addr address;
    const size_t length = host[0] == '[' ? strcspn(host, "]") + 1 : strcspn(host, ":");
    if (length >= sizeof name)
        return false;
    snprintf(name, sizeof name, "%.*s", (int)length, host);
    return strcasecmp(name, "localhost") == 0 || strcmp(name, "[::1]") == 0 ||
           (inet_pton(AF_INET, name, &address) == 1 && ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET);
}

static bool is_origin_of(const char *origin, const char *scheme, const char *host) {
    return origin && host && strncmp(origin, scheme, strlen(scheme)) == 0 &&
           strcasecmp(origin + strlen(scheme), host) == 0;
}

/* Without TLS, the Host header is all that tells our pages from those of a site that points its own name at us. */
response guard_check_origin(const guard *g, const request *r, bool is_page) {
    const guard_settings *s = &g->settings;
    if (!s->tls && r->host && !is_loopback_host(r->host) && !is_origin_of(s->origin, "https://", r->host))
        return refusal(403, "other_host", "without TLS, the host must be localhost, or that of --origin");
    const bool ours = !r->origin || is_origin_of(r->origin, s->tls ? "https://" : "http://", r->host) ||
                      (s->origin && strcasecmp(r->origin, s->origin) == 0);
    const bool linked =
        r->fetch_site && strcmp(r->fetch_site, "same-origin") != 0 && strcmp(r->fetch_site, "none") != 0;
    if (!ours || (linked && !is_page))
        return refusal(403, "other_origin", "requests from other web sites are refused");
    return (response){0};
}

static const char *bearer_of(const request *r) {
    static const char SCHEME[] = "Bearer ";
    if (!r->authorization || strncasecmp(r->authorization, SCHEME, strlen(SCHEME)) != 0)
        return NULL;
    const char *token = r->authorization + strlen(SCHEME);
    return token + strspn(token, " ");
}

void guard_session(const guard *g, int64_t ends, char session[SESSION_SIZE]) {
    /* The kiosk's token is random, so a stolen session is no help in guessing a token that somebody chose. */
    char signature[SIGNATURE_SIZE];
    secret_sign(&g->settings.token, ends, g->settings.kiosk_token.text, signature);
    snprintf(session, SESSION_SIZE, "%" PRId64 ".%s", ends, signature);
}

static bool is_session(const guard *g, const char *text) {
    const int64_t ends = strtoll(text, NULL, 10);
    char expected[SESSION_SIZE];
    guard_session(g, ends, expected);
    return is_secret(expected, text) && ends > time(NULL);
}

bool guard_sees_token(const guard *g, const request *r) {
    const char *bearer = bearer_of(r);
    return bearer && is_secret(g->settings.token.text, bearer);
}

/* A client that has guessed too often is refused the token even when it is right, or it could go on guessing. The
 * screen and an attendant who has logged in, who may share its address, are not shut out. */
static response identify_caller(guard *g, const request *r, double now, caller_role *role) {
    const char *bearer = bearer_of(r);
    *role = ROLE_ANYONE;
    if (!bearer)
        return (response){0};
    if (is_secret(g->settings.kiosk_token.text, bearer)) {
        *role = ROLE_KIOSK;
        return (response){0};
    }
    const double wait = limiter_wait(&g->wrong_tokens, r->client, now);
    if ((wait == 0 && guard_sees_token(g, r)) || is_session(g, bearer))
        *role = ROLE_ATTENDANT;
    else if (wait > 0)
        return try_later("too_many_failures", "too many wrong tokens", wait);
    else
        limiter_charge(&g->wrong_tokens, r->client, now);
    return (response){0};
}

response guard_check_caller(guard *g, const request *r, caller_role needed) {
    const double now = seconds_now();
    caller_role role = ROLE_ANYONE;
    pthread_mutex_lock(&g->lock);
    const response shut_out = needed == ROLE_ANYONE ? (response){0} : identify_caller(g, r, now, &role);
    char key[INET6_ADDRSTRLEN + 16];
    snprintf(key, sizeof key, "%d %s", role, r->client);
    const double wait = limiter_wait(&g->requests, key, now);
    if (wait == 0)
        limiter_charge(&g->requests, key, now);
    pthread_mutex_unlock(&g->lock);
    if (shut_out.status)
        return shut_out;
    if (wait > 0)
        return try_later("too_many_requests", "too many requests", wait);
    if (role >= needed)
        return (response){0};
    return role == ROLE_KIOSK
               ? refusal(403, "forbidden", "the kiosk's token opens only the screen")
               : refusal(401, "unauthorized", "send the station's token as 'Authorization: Bearer TOKEN'");
}

static double tally_rejections(guard *g, int64_t person, bool another) {
    char key[32];
    snprintf(key, sizeof key, "%" PRId64, person);
    const double now = seconds_now();
    pthread_mutex_lock(&g->lock);
    if (another)
        limiter_charge(&g->rejections, key, now);
    const double wait = limiter_wait(&g->rejections, key, now);
    pthread_mutex_unlock(&g->lock);
    return wait;
}

response guard_check_rejections(guard *g, int64_t person) {
    const double wait = tally_rejections(g, person, false);
    return wait > 0 ? try_later("too_many_failures", "too many failed verifications of this person", wait)
                    : (response){0};
}

void guard_note_rejection(guard *g, int64_t person) {
    tally_rejections(g, person, true);
}
