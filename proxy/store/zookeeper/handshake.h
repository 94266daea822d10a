/* Opens a ZooKeeper session with SASL and Kerberos. The client calls Cyrus SASL from within its own
 * I/O, where that may wait for the KDC or DNS, so the whole handshake belongs on a worker. */
#ifndef PROXY_STORE_ZOOKEEPER_HANDSHAKE_H
#define PROXY_STORE_ZOOKEEPER_HANDSHAKE_H

#include <zookeeper/zookeeper.h>

#include "proxy/config/settings/settings.h"

/* One address of one server. */
struct handshake_target {
    struct sockaddr_storage socket_address;
    char server[ADDRESS_TEXT_SIZE]; /* the same, as the client takes it */
    const char *host;               /* as the settings name it */
    const char *principal;          /* "service", or "service/host" */
    int session_timeout_ms;
    int connect_timeout_ms;
    watcher_fn watcher; /* gets only session events before handshake_run returns */
    void *context;
};

struct handshake;

/* False, with a message, in a build whose client has no SASL. */
bool handshake_is_built(struct error *error);

/* Copies the settings, and waits for nothing. Fails with NULL. */
struct handshake *handshake_create(const struct kerberos_settings *login, struct error *error);

/* Blocks, and gives a client that is connected and owes no callback, or else NULL. One thread at a
 * time may call it. */
zhandle_t *handshake_run(struct handshake *handshake, const struct handshake_target *target,
                         struct error *error);

void handshake_destroy(struct handshake *handshake);

#endif
