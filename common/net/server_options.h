/* What the owner of an IPC server gives it: its handlers and its limits. */
#ifndef COMMON_NET_SERVER_OPTIONS_H
#define COMMON_NET_SERVER_OPTIONS_H

#include "common/ipc/mechanism.h"
#include "common/net/address.h"
#include "common/yarn/rpc.h"
#include "common/yarn/token.h"

/* The owner ends each of these handles exactly once, in the handler or at any later time. They stay
 * valid until then, even if the connection or the server is gone. */
struct server_lookup;
struct server_call;

/* Borrowed for the time of the handler. */
struct server_request {
    enum method method;
    struct bytes argument;
    uint8_t **block; /* NULL, or the heap block that has the argument; take it by leaving NULL */
    const struct token *token; /* identifier and password; NULL without token authentication */
    struct bytes note;         /* what the look-up of that token has left */
    const char *user;          /* the effective user that the client names; NULL with a token */
};

/* Handlers run from the loop, never from inside a function of this header. They may call any. */
struct server_handlers {
    /* Asks for the password of the token with this identifier, which nobody has proved yet and
     * which lasts as long as the look-up. NULL makes a server with SIMPLE authentication. */
    void (*on_lookup)(void *context, struct server_lookup *lookup, struct bytes identifier);

    void (*on_call)(void *context, struct server_call *call, const struct server_request *request);

    /* A connection was refused, or closed for a fault or a limit. May be NULL. */
    void (*on_refusal)(void *context, const char *peer, const char *reason);
};

struct server_limits {
    size_t handshake_frame_bytes; /* a frame before authentication */
    size_t frame_bytes;           /* a frame after it */
    size_t unread_bytes;          /* earlier replies that a client has not read when one is due */
    size_t buffer_bytes; /* unfinished frames and unread replies of all; the longest held yield */
    uint64_t handshake_ms;
    uint64_t idle_ms;           /* with no call outstanding */
    unsigned connections;       /* at most half of RLIMIT_NOFILE; the oldest half-open one yields */
    unsigned token_connections; /* for one token's owner, whose oldest gives way to a new one */
    unsigned calls;             /* outstanding on one connection */
};

struct server_options {
    struct address address;
    int descriptor;       /* a listening socket that the server takes over, or -1 for `address` */
    const char *protocol; /* one of rpc.h, not copied; NULL for both of YARN's */
    unsigned protections; /* the set that token clients may choose from */
    struct server_limits limits;
    struct server_handlers handlers;
    void *context;
};

#endif
