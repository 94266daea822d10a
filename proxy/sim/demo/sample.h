/* The demo's job. It asks for a host, for a rack and for anywhere, and prints where it got them. */
#ifndef PROXY_SIM_DEMO_SAMPLE_H
#define PROXY_SIM_DEMO_SAMPLE_H

#include "proxy/sim/server/cluster.h"

/* Runs it through the scheduler at `address`, on three sub-clusters named as by
 * cluster_spec_uniform. False unless it got every container and finished. */
bool sample_run(struct cluster *cluster, const struct address *address, struct error *error);

#endif
