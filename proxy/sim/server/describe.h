/* The simulator's state as JSON. The caller owns each result. */
#ifndef PROXY_SIM_SERVER_DESCRIBE_H
#define PROXY_SIM_SERVER_DESCRIBE_H

#include <jansson.h>

#include "proxy/sim/server/cluster.h"

/* Addresses and files: what a daemon's settings need. */
json_t *describe_layout(const struct cluster *cluster);

/* Each sub-cluster's totals, by id. */
json_t *describe_totals(const struct cluster *cluster);

/* The application at each sub-cluster that knows it, by id. */
json_t *describe_application(const struct cluster *cluster, struct application_id id,
                             struct arena *arena);

/* The tokens file of a managed AM, or null while it has no container. */
json_t *describe_tokens(const struct cluster *cluster, const struct rm_status *status,
                        struct arena *arena);

#endif
