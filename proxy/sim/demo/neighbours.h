/* The demo's jobs of other nodes. Their AMs call the RMs directly, as those nodes' daemons would,
 * and they keep their containers for good. */
#ifndef PROXY_SIM_DEMO_NEIGHBOURS_H
#define PROXY_SIM_DEMO_NEIGHBOURS_H

#include "proxy/sim/server/cluster.h"

/* Turns the loop until they all have their containers. The cluster has three sub-clusters, whose
 * AMs do not expire. */
bool neighbours_start(struct cluster *cluster, struct error *error);

#endif
