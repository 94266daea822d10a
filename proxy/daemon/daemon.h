/* The running daemon: puts its parts together on one loop, and takes them apart again. */
#ifndef PROXY_DAEMON_DAEMON_H
#define PROXY_DAEMON_DAEMON_H

#include "proxy/federation/federation.h"

/* Serves until SIGTERM or SIGINT, and logs to standard error. SIGHUP reads `settings_path` again,
 * from which the federation was loaded. Fails if it cannot start. */
bool daemon_run(const char *settings_path, struct federation *federation, struct error *error);

#endif
