/* Keeps the view's lists of host drains, and of the known hosts that they match. */
#ifndef PROXY_DAEMON_DRAINING_H
#define PROXY_DAEMON_DRAINING_H

#include "proxy/daemon/federation_state.h"

/* Follows a change of the drains or the topology. Where there is much to match, the worker does
 * it, and the list of hosts follows with a generation of its own. */
void draining_update(struct federation *federation);

#endif
