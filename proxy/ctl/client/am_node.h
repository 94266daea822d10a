/* The daemon on the node of an AM. The AM itself tells its RM which host that is, so the token goes
 * there only if something else vouches for the host. */
#ifndef PROXY_CTL_CLIENT_AM_NODE_H
#define PROXY_CTL_CLIENT_AM_NODE_H

#include "proxy/ctl/client/api.h"

/* The host in a report, which Hadoop may write as "name/address". Before the AM has
 * registered, it is the node that the RM has launched it on. NULL if there is neither. */
const char *am_node_host(struct invocation *run, const json_t *report);

/* Fills `out` for the host of the home RM's report, with --node-scheme and --node-port. Fails
 * unless the host is loopback, or must show a certificate from the authority of --cacert, or is a
 * node in the machine list or at that RM. The host is not contacted. */
bool am_node_open(struct api *api, const json_t *report, struct api *out);

#endif
