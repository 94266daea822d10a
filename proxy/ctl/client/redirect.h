/* The node's redirect: the addresses that it covers, and its nftables rules. */
#ifndef PROXY_CTL_CLIENT_REDIRECT_H
#define PROXY_CTL_CLIENT_REDIRECT_H

#include <stdio.h>
#include <sys/types.h>

#include "proxy/config/settings/settings.h"

struct exempt_user {
    const char *name; /* the setting's own string */
    uid_t id;
};
typedef ARRAY(struct exempt_user) exempt_user_array;

/* Those of redirect_exempt_users that the node has, in order; the others have no sockets. If a
 * look-up does not answer it fails, and leaves the rest. */
bool redirect_exempt_users(const struct settings *settings, struct arena *arena,
                           exempt_user_array *out, struct error *error);

/* Fails for a user as whom every AM may run. The caller is taken for the NodeManager's user. */
bool redirect_check_exempt_users(const struct settings *settings, exempt_user_array exempt,
                                 struct error *error);

/* The numeric addresses at which an AM may look for its RM, in order and each once. If a name
 * cannot be looked up it fails, and leaves the others. */
bool redirect_addresses(const struct settings *settings, subcluster_settings_array members,
                        struct arena *arena, address_array *out, struct error *error);

/* Fails if calls over IPv4, which Hadoop prefers, cannot be led to ipc_listen. */
bool redirect_check_listener(const struct settings *settings, struct error *error);

/* Prints a script for nft that replaces the table's rules. The listener has passed its check. */
void redirect_print_rules(const struct settings *settings, address_array addresses,
                          exempt_user_array exempt, FILE *out);

#endif
