/* The settings that a running daemon cannot change. */
#ifndef PROXY_DAEMON_RELOAD_H
#define PROXY_DAEMON_RELOAD_H

#include "proxy/config/settings/settings.h"

/* Fails, with a message that names each, if any of them differs. */
bool reload_is_possible(const struct settings *running, const struct settings *wanted,
                        struct error *error);

#endif
