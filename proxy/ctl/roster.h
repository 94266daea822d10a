/* The federation's members, read from the store as the daemon reads them, but without it. */
#ifndef PROXY_CTL_ROSTER_H
#define PROXY_CTL_ROSTER_H

#include "proxy/config/settings.h"

typedef subcluster_settings_array roster;

/* Checks the store and the machine list, and leaves the members in `arena`. After a failure these
 * are the ones that the settings list. The daemon's state folder is left alone. */
bool roster_read(const struct settings *settings, struct arena *arena, roster *members,
                 struct error *error);

#endif
