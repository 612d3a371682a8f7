#include "server/webhook.h"

#include <curl/curl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

static const double DELIVERY_SECONDS = 3;
enum { RETRY_MICROSECONDS = 400 * 1000 };

struct webhook {
    monitor monitor;
    char *waiting; /* the next event. Welcomes are seconds apart, and a newer one opens the same door */
    double deadline;
    bool running, closing;

    pthread_t thread;
    CURL *curl;
    secret secret;
    journal *journal;
};

static size_t discard(char *data, size_t size, size_t count, void *context) {
    (void)data, (void)context;
    return size * count;
}

static limbus_status post(webhook *w, const char *body, double seconds_left) {
    const int64_t now = time(NULL);
    char signature[SIGNATURE_SIZE], header[SIGNATURE_SIZE + 64];
    secret_sign(&w->secret, now, body, signature);
    snprintf(header, sizeof header, "Limbus-Signature: t=%" PRId64 ",v1=%s", now, signature);
    struct curl_slist type = {"Content-Type: application/json", NULL}, headers = {header, &type};
    curl_easy_setopt(w->curl, CURLOPT_HTTPHEADER, &headers);
    curl_easy_setopt(w->curl, CURLOPT_POSTFIELDS, body);
    curl_easy_setopt(w->curl, CURLOPT_TIMEOUT_MS, 1 + (long)(1000 * seconds_left));
    const CURLcode result = curl_easy_perform(w->curl);
    if (result != CURLE_OK)
        return FAIL(LIMBUS_FILE_ERROR, "not delivered: %s", curl_easy_strerror(result));
    long status = 0;
    curl_easy_getinfo(w->curl, CURLINFO_RESPONSE_CODE, &status);
    return status / 100 == 2 ? LIMBUS_OK : FAIL(LIMBUS_FILE_ERROR, "the receiver answered %ld", status);
}

static void deliver(webhook *w, const char *body, double deadline) {
    limbus_status status = FAIL(LIMBUS_FILE_ERROR, "not delivered in time");
    for (double left; status && (left = deadline - seconds_now()) > 0;)
        if ((status = post(w, body, left)))
            usleep(RETRY_MICROSECONDS);
    journal_set_fault(w->journal, FAULT_WEBHOOK, status ? limbus_last_error() : NULL);
}

static void *run(void *argument) {
    webhook *w = argument;
    for (;;) {
        monitor_enter(&w->monitor);
        while (!w->waiting && !w->closing)
            pthread_cond_wait(&w->monitor.changed, &w->monitor.mutex);
        char *body = w->waiting;
        const double deadline = w->deadline;
        w->waiting = NULL;
        monitor_leave(&w->monitor);
        if (!body)
            return NULL;
        deliver(w, body, deadline);
        free(body);
    }
}

limbus_status webhook_open(const char *url, const secret *signing_secret, journal *j, webhook **result) {
    *result = NULL;
    if (strncasecmp(url, "http://", strlen("http://")) != 0 && strncasecmp(url, "https://", strlen("https://")) != 0)
        return FAIL(LIMBUS_BAD_ARGUMENT, "the webhook's address must start with https:// or http://");
    webhook *w = *result = malloc(sizeof *w);
    if (!w)
        return FAIL_PLAIN(LIMBUS_NO_MEMORY);
    *w = (webhook){.curl = curl_easy_init(), .secret = *signing_secret, .journal = j};
    monitor_init(&w->monitor);
    if (!w->curl || curl_easy_setopt(w->curl, CURLOPT_URL, url) != CURLE_OK)
        return FAIL_PLAIN(LIMBUS_NO_MEMORY);
    curl_easy_setopt(w->curl, CURLOPT_PROXY, ""); /* names go to that address alone, whatever the environment says */
    curl_easy_setopt(w->curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(w->curl, CURLOPT_WRITEFUNCTION, discard);
    curl_easy_setopt(w->curl, CURLOPT_USERAGENT, "limbus/" LIMBUS_VERSION);
    w->running = pthread_create(&w->thread, NULL, run, w) == 0;
    return w->running ? LIMBUS_OK : FAIL_PLAIN(LIMBUS_NO_MEMORY);
}

void webhook_close(webhook *w) {
    if (!w)
        return;
    monitor_enter(&w->monitor);
    w->closing = true;
    monitor_leave_changed(&w->monitor);
    if (w->running)
        pthread_join(w->thread, NULL);
    curl_easy_cleanup(w->curl);
    free(w);
}

void webhook_send(webhook *w, const json_t *event) {
    char *body = json_dumps(event, JSON_COMPACT | JSON_REAL_PRECISION(12));
    monitor_enter(&w->monitor);
    free(w->waiting);
    w->waiting = body;
    w->deadline = seconds_now() + DELIVERY_SECONDS;
    monitor_leave_changed(&w->monitor);
}
