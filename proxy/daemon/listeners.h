/* The daemon's two listening sockets: taken from the service manager, or else opened. */
#ifndef PROXY_DAEMON_LISTENERS_H
#define PROXY_DAEMON_LISTENERS_H

#include "proxy/config/settings/settings.h"

/* The manager keeps a copy of a socket that it has handed over, so whoever gets one may close it,
 * but must never shut it down. */
struct listeners {
    int ipc;
    int http;
};

/* For start-up: the caller owns both, and a failure may leave one open. It refuses a socket that
 * the settings do not name, since they are what was checked and what amrmproxyctl goes by. */
bool listeners_open(struct listeners *listeners, const struct settings *settings,
                    struct error *error);

#endif
