/* The description of a simulated federation: its sub-clusters, their nodes and their settings. */
#ifndef PROXY_SIM_SERVER_CLUSTER_SPEC_H
#define PROXY_SIM_SERVER_CLUSTER_SPEC_H

#include "common/net/address.h"
#include "proxy/sim/model/rm.h"

enum port { PORT_SCHEDULER, PORT_CLIENT, PORT_COUNT };
enum { CLUSTER_SPEC_NODE_MB = 32 * 1024 };

struct subcluster_spec {
    const char *id;
    struct address addresses[PORT_COUNT];
    struct rm_config config;
    ARRAY(struct rm_node_spec) nodes;
};

/* The first sub-cluster is home. */
struct cluster_spec {
    ARRAY(struct subcluster_spec) subclusters;
};

/* Like sub-clusters sc0, sc1 and so on. Host sc0-node1 is in /sc0-rack1, and each has its own. */
struct cluster_spec cluster_spec_uniform(struct arena *arena, int subclusters, int nodes,
                                         int64_t node_mb);

/* Reads the JSON file that docs/simulator.md describes, into `arena`. */
bool cluster_spec_read(struct cluster_spec *spec, struct arena *arena, const char *path,
                       struct error *error);

/* Hadoop's machine list for the shape. */
struct bytes cluster_spec_machine_list(const struct cluster_spec *spec, struct arena *arena);

#endif
