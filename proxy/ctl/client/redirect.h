/* The node's redirect: the addresses that it covers, and its nftables rules. */
#ifndef PROXY_CTL_CLIENT_REDIRECT_H
#define PROXY_CTL_CLIENT_REDIRECT_H

#include <stdio.h>

#include "proxy/config/settings/settings.h"

/* The numeric addresses at which an AM may look for its RM, in order and each once. If a name
 * cannot be looked up it fails, and leaves the others. */
bool redirect_addresses(const struct settings *settings, subcluster_settings_array members,
                        struct arena *arena, address_array *out, struct error *error);

/* Prints a script for nft that replaces the table. If a user is unknown it fails, and prints the
 * rules without that one. */
bool redirect_print_rules(const struct settings *settings, address_array addresses, FILE *out,
                          struct error *error);

#endif
