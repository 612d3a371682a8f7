#include "server/listener.h"

#include <errno.h>
#include <netdb.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "server/connection.h"

enum { MAX_CONNECTIONS = 900, MAX_FROM_ONE_ADDRESS = 600, IDLE_SECONDS = 60, MAX_PEM_BYTES = 1 << 20 };
enum { STACK_BYTES = 1 << 20, BUFFER_BYTES = 128 << 10 }; /* of each connection */

struct listener {
    int socket;
    char url[NI_MAXHOST + 32];
    char *certificate, *key;
    struct MHD_Daemon *daemon;
    intake intake;
};

static limbus_status read_pem(const char *path, char **text) {
    byte_buffer file;
    if (file_read(path, MAX_PEM_BYTES, &file))
        return FAIL(LIMBUS_FILE_ERROR, "%s: %s", path, limbus_last_error());
    *text = strndup((const char *)file.data, file.size);
    free(file.data);
    return *text ? LIMBUS_OK : FAIL_PLAIN(LIMBUS_NO_MEMORY);
}

static bool is_loopback(const struct sockaddr *address) {
    if (address->sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
    return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
}

static limbus_status take_port(listener *l, listener_settings settings, const struct addrinfo *at) {
    if (!l->key && !is_loopback(at->ai_addr))
        return FAIL(LIMBUS_BAD_ARGUMENT,
                    "to listen on %s, give --tls-cert and --tls-key: without TLS, tokens and "
                    "irises would cross the network for anyone to read",
                    settings.address);
    l->socket = socket(at->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;
    char port[NI_MAXSERV];
    if (l->socket < 0 || setsockopt(l->socket, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
        bind(l->socket, at->ai_addr, at->ai_addrlen) || listen(l->socket, SOMAXCONN) ||
        getsockname(l->socket, (struct sockaddr *)&bound, &size) ||
        getnameinfo((struct sockaddr *)&bound, size, NULL, 0, port, sizeof port, NI_NUMERICSERV))
        return FAIL(LIMBUS_FILE_ERROR, "cannot listen on %s, port %d: %s", settings.address, settings.port,
                    strerror(errno));
    const bool v6 = at->ai_family == AF_INET6;
    snprintf(l->url, sizeof l->url, "%s://%s%s%s:%.5s", l->key ? "https" : "http", v6 ? "[" : "", settings.address,
             v6 ? "]" : "", port);
    return LIMBUS_OK;
}

limbus_status listener_open(listener_settings settings, listener **result) {
    listener *l = *result = calloc(1, sizeof *l);
    if (!l)
        return FAIL_PLAIN(LIMBUS_NO_MEMORY);
    l->socket = -1;
    if (settings.key) {
        TRY(read_pem(settings.certificate, &l->certificate));
        TRY(read_pem(settings.key, &l->key));
    }
    char port[16];
    snprintf(port, sizeof port, "%d", settings.port);
    struct addrinfo *found, hints = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    if (getaddrinfo(strcmp(settings.address, "localhost") == 0 ? "127.0.0.1" : settings.address, port, &hints, &found))
        return FAIL(LIMBUS_BAD_ARGUMENT, "'%s' is not an IP address, such as 0.0.0.0 or ::1", settings.address);
    const limbus_status status = take_port(l, settings, found);
    freeaddrinfo(found);
    return status;
}

limbus_status listener_start(listener *l, server *s) {
    l->intake.server = s;
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, l->socket, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS, NULL},
        {MHD_OPTION_PER_IP_CONNECTION_LIMIT, MAX_FROM_ONE_ADDRESS, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, BUFFER_BYTES, NULL},
        {MHD_OPTION_THREAD_STACK_SIZE, STACK_BYTES, NULL},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)end_request, &l->intake},
        {l->key ? MHD_OPTION_HTTPS_MEM_KEY : MHD_OPTION_END, 0, l->key},
        {MHD_OPTION_HTTPS_MEM_CERT, 0, l->certificate},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END, 0, NULL},
    };
    /* A thread for each connection lets a handler simply wait: for a worker, a frame or an event. */
    const unsigned flags =
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC | (l->key ? MHD_USE_TLS : 0);
    l->daemon =
        MHD_start_daemon(flags, 0, NULL, NULL, continue_request, &l->intake, MHD_OPTION_ARRAY, options, MHD_OPTION_END);
    l->socket = -1; /* the daemon's now */
    if (l->daemon)
        return LIMBUS_OK;
    return FAIL(LIMBUS_BAD_ARGUMENT, "cannot start the server%s",
                l->key ? ": the certificate and the key must be a pair, in PEM, without a passphrase" : "");
}

const char *listener_url(const listener *l) {
    return l->url;
}

void listener_close(listener *l) {
    if (!l)
        return;
    if (l->daemon)
        MHD_stop_daemon(l->daemon);
    if (l->socket >= 0)
        close(l->socket);
    free(l->certificate);
    free(l->key);
    free(l);
}
