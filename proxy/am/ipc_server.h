/* The server for AMs that speak Hadoop IPC. */
#ifndef PROXY_AM_IPC_SERVER_H
#define PROXY_AM_IPC_SERVER_H

#include "common/base/error.h"
#include "proxy/am/token_lookup.h"

struct ipc_server;

struct ipc_server_options {
    int descriptor;            /* a listening socket, which the server takes over */
    int ipv6_descriptor;       /* a second one, or -1 */
    unsigned protections;      /* the set that AMs may choose from */
    const char *redirect_file; /* exists while the redirect is on */
    struct token_lookup *lookup;
    struct am_service service;
    const struct log *log;
};

/* NULL if it cannot accept connections. */
struct ipc_server *ipc_server_open(uv_loop_t *loop, const struct ipc_server_options *options,
                                   struct error *error);

/* Closes every connection. Callers that the service holds must still be ended. Takes NULL. */
void ipc_server_close(struct ipc_server *server);

#endif
