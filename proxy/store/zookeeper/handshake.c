#define HAVE_CYRUS_SASL_H /* the client's header shows its SASL calls only then */
#include "proxy/store/zookeeper/handshake.h"

#include <netdb.h>
#include <poll.h>
#include <string.h>
#include <uv.h>

#include "common/base/alloc.h"
#include "proxy/kerberos/gssapi.h"
#include "proxy/kerberos/tickets.h"

struct handshake {
    struct tickets *tickets;
};

bool handshake_is_built(struct error *error)
{
    (void)error;
    return true;
}

struct handshake *handshake_create(const struct kerberos_settings *login, struct error *error)
{
    struct tickets *tickets = tickets_create(login, error);
    if (tickets == NULL) {
        return NULL;
    }
    struct handshake *handshake = alloc_zeroed(1, sizeof(*handshake));
    handshake->tickets = tickets;
    return handshake;
}

/* Like ZooKeeper's Java client, it prefers the name that DNS gives the address. */
static const char *host_of(struct arena *arena, const struct handshake_target *target)
{
    const char *slash = strchr(target->principal, '/');
    if (slash != NULL) {
        return slash + 1;
    }
    char name[NI_MAXHOST];
    return getnameinfo((const struct sockaddr *)&target->socket_address,
                       sizeof(target->socket_address), name, sizeof(name), NULL, 0,
                       NI_NAMEREQD) == 0
               ? arena_string(arena, name)
               : target->host;
}

static int64_t now_ms(void)
{
    return (int64_t)(uv_hrtime() / 1000000);
}

static int await_session(zhandle_t *client, int timeout_ms)
{
    int64_t deadline = now_ms() + timeout_ms;
    while (zoo_state(client) != ZOO_CONNECTED_STATE) {
        struct pollfd socket = {.fd = -1};
        int interest = 0;
        int code = zookeeper_interest(client, &socket.fd, &interest, &(struct timeval){0});
        int64_t left_ms = deadline - now_ms();
        if (code != ZOK) {
            return code;
        }
        if (left_ms <= 0) {
            return ZOPERATIONTIMEOUT;
        }
        socket.events = (short)(POLLIN | ((interest & ZOOKEEPER_WRITE) != 0 ? POLLOUT : 0));
        poll(&socket, 1, (int)left_ms);
        int ready = ((socket.revents & ~POLLOUT) != 0 ? ZOOKEEPER_READ : 0) |
                    ((socket.revents & POLLOUT) != 0 ? ZOOKEEPER_WRITE : 0);
        code = zookeeper_process(client, ready);
        if (code != ZOK && code != ZNOTHING) {
            return code;
        }
    }
    return ZOK;
}

static zhandle_t *open_session(struct handshake *handshake, const struct handshake_target *target,
                               zoo_sasl_params_t *sasl, struct error *error)
{
    zhandle_t *client =
        zookeeper_init_sasl(target->server, target->watcher, target->session_timeout_ms, NULL,
                            target->context, ZOO_NO_LOG_CLIENTENV, NULL, sasl);
    int code = client != NULL ? await_session(client, target->connect_timeout_ms) : ZSYSTEMERROR;
    bool refused = client != NULL && zoo_state(client) == ZOO_AUTH_FAILED_STATE;
    tickets_withdraw(handshake->tickets, refused);
    if (code == ZOK) {
        return client;
    }
    /* That code stands for a reply that Cyrus SASL cannot use, such as an empty one. */
    if (refused && code == ZSYSTEMERROR) {
        error_set(error,
                  "the server has no SASL, or is not %.100s/%.255s; check zookeeper.sasl and "
                  "zookeeper.server_principal",
                  sasl->service, sasl->host);
    } else if (refused) {
        error_set(error,
                  "the server refuses the ticket for %.100s/%.255s (%s); check its keytab, the "
                  "clocks and zookeeper.server_principal",
                  sasl->service, sasl->host, zerror(code));
    } else {
        error_set(error, "%s", zerror(code));
    }
    if (client != NULL) {
        zookeeper_close(client);
    }
    return NULL;
}

zhandle_t *handshake_run(struct handshake *handshake, const struct handshake_target *target,
                         struct error *error)
{
    struct arena arena = {0};
    zoo_sasl_params_t sasl = {
        .service =
            arena_format(&arena, "%.*s", (int)strcspn(target->principal, "/"), target->principal),
        .host = host_of(&arena, target),
        .mechlist = GSSAPI_MECHANISM,
    };
    zhandle_t *client = tickets_offer(handshake->tickets, sasl.service, sasl.host, error)
                            ? open_session(handshake, target, &sasl, error)
                            : NULL;
    arena_free(&arena);
    return client;
}

void handshake_destroy(struct handshake *handshake)
{
    tickets_destroy(handshake->tickets);
    free(handshake);
}
