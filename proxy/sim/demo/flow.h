/* The demo's endless jobs, which give the web page something to show. Their number is fixed: as
 * one ends, another of its kind begins. */
#ifndef PROXY_SIM_DEMO_FLOW_H
#define PROXY_SIM_DEMO_FLOW_H

#include "proxy/sim/server/jobs.h"

enum { FLOW_KINDS = 5 };

struct flow {
    struct jobs *jobs[FLOW_KINDS];
    struct arena arena;
};

/* Gives each sub-cluster a small node with a label. Jobs that keep to those have to wait, and yet
 * take no room from anybody else. */
void flow_add_nodes(struct cluster_spec *spec, struct arena *arena);

/* The jobs call the scheduler at `address`. The cluster and its shape must outlive the flow. */
void flow_start(struct flow *flow, struct cluster *cluster, const struct cluster_spec *spec,
                const struct address *address);

/* Call it after each turn of the cluster. */
void flow_advance(struct flow *flow);

void flow_stop(struct flow *flow);

#endif
