/* Keeps the view's lists of host drains, and of the known hosts that they match. */
#ifndef PROXY_FEDERATION_HOST_DRAINS_H
#define PROXY_FEDERATION_HOST_DRAINS_H

#include "proxy/federation/state.h"

/* Follows a change of the drains or the topology. Where there is much to match, the worker does
 * it, and the list of hosts follows with a generation of its own. */
void host_drains_update(struct federation *federation);

#endif
