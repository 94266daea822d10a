/* The settings that a running daemon cannot change. */
#ifndef PROXY_DAEMON_RESTART_H
#define PROXY_DAEMON_RESTART_H

#include "proxy/config/settings.h"

/* Fails, with a message that names each, if any of them differs. */
bool restart_is_needless(const struct settings *running, const struct settings *wanted,
                         struct error *error);

#endif
