/* The node's settings, amrmproxy.conf. docs/settings.md describes each. */
#ifndef PROXY_CONFIG_SETTINGS_SETTINGS_H
#define PROXY_CONFIG_SETTINGS_SETTINGS_H

#include "policies/subclusters.h"
#include "proxy/config/settings/settings_types.h"

/* Reads and checks the file, and Hadoop's files, but no other that it names. The result is for
 * settings_destroy. Fails with NULL, and a message that names the file, the line and the cause. */
struct settings *settings_load(const char *path, struct error *error);
void settings_destroy(struct settings *settings);

/* The federation store that they name, for a message. NULL for the file store. */
const char *settings_federation_store(const struct settings *settings);

/* Whether the password stands in the database's URL, or in a URL or password in Hadoop's files. */
bool sql_settings_reveal(const struct sql_settings *sql, const char *password);

/* Where the daemon takes AMs' calls over IPv6: at ipc_listen, or else at its port on loopback. */
struct address settings_ipv6_listener(const struct settings *settings);

/* Numbers the sub-clusters in `names`, and leaves the set of them in `members`. Fails if `names`
 * is full. */
bool settings_number_subclusters(const struct settings *settings, struct subcluster_names *names,
                                 subcluster_set *members, struct error *error);

#endif
