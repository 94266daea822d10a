/* The federation's members, read from the store as the daemon reads them, but without it. */
#ifndef PROXY_CTL_CLIENT_MEMBERS_H
#define PROXY_CTL_CLIENT_MEMBERS_H

#include "proxy/config/settings/settings.h"

/* Checks the store and the machine list, and leaves the members in `arena`. After a failure these
 * are the ones that the settings list. The daemon's state folder is left alone. */
bool members_read(const struct settings *settings, struct arena *arena,
                  subcluster_settings_array *members, struct error *error);

#endif
