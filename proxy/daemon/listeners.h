/* The daemon's listening sockets: taken from the service manager, or else opened. */
#ifndef PROXY_DAEMON_LISTENERS_H
#define PROXY_DAEMON_LISTENERS_H

#include "proxy/config/settings/settings.h"

/* The manager keeps a copy of a socket that it has handed over, so whoever gets one may close it,
 * but must never shut it down. */
struct listeners {
    int ipc;
    int ipc_ipv6; /* where the redirect leads IPv6 if ipc_listen is IPv4; or -1 */
    int http;
};

/* For start-up: the caller owns them, and a failure may leave some open. It refuses a socket that
 * the settings do not name, since they are what was checked and what amrmproxyctl goes by. */
bool listeners_open(struct listeners *listeners, const struct settings *settings,
                    struct error *error);

#endif
