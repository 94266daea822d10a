/* A Hadoop IPC client on a libuv loop: one connection to one server, made on the first call and
 * again after a close. It never sends a call twice. The process must ignore SIGPIPE. */
#ifndef COMMON_NET_CLIENT_H
#define COMMON_NET_CLIENT_H

#include <uv.h>

#include "common/ipc/mechanism.h"
#include "common/net/address.h"
#include "common/yarn/rpc.h"
#include "common/yarn/token.h"

struct client;

/* Proves who the process itself is, as Kerberos does. It outlives its clients' connections. */
struct authenticator {
    struct mechanism *(*create_mechanism)(struct authenticator *authenticator,
                                          const struct address *address, unsigned protections);
};

struct client_options {
    struct address address;
    bool as_an_am;      /* the node's redirect applies to its connections */
    struct token token; /* may be absent */
    /* Used without a token. With neither, authentication is SIMPLE. */
    struct authenticator *authenticator;
    const char *user;      /* without a token: whom to act as; NULL for the authenticator itself */
    const char *real_user; /* for SIMPLE: who acts for `user`, by proxy-user rules; may be NULL */
    unsigned protections;  /* the set that a SASL connection accepts */
    size_t frame_bytes;    /* the largest reply */
    uint64_t connect_ms;   /* for look-up, connection and handshake together */
    uint64_t call_ms;      /* from client_call to the reply; passing it closes the connection */
    uint64_t ping_ms;      /* between pings, while a reply is outstanding */
    uint64_t idle_ms;      /* keep it below the server's, which is 20 s in Hadoop */
};

/* Gets the one outcome of a call, which is borrowed for the time of the callback. A refused
 * handshake ends a call in the server's exception, and a failed one in EXCEPTION_SASL. */
typedef void client_callback(void *context, const struct outcome *outcome);

/* Every protection, and times that suit Hadoop's defaults. Add the address and a token or user. */
struct client_options client_default_options(void);

/* The options are copied, with all that they point to. Nothing is sent yet. */
struct client *client_create(uv_loop_t *loop, const struct client_options *options);

/* Starts a call; several may be outstanding, and all must belong to one protocol. The argument is
 * not kept. The callback runs from the loop, never from inside this function. */
void client_call(struct client *client, enum method method, struct bytes argument,
                 client_callback *callback, void *context);

/* Safe at any time, in a callback too. No callback comes afterwards. The memory is freed as the
 * loop runs on. Takes NULL. */
void client_destroy(struct client *client);

/* The name of the process's user, or its number if it has no name. */
const char *client_own_user(struct arena *arena);

#endif
