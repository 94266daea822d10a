/* The daemon's side of what the admin API is handed. */
#ifndef PROXY_DAEMON_ADMIN_NODE_H
#define PROXY_DAEMON_ADMIN_NODE_H

#include "proxy/admin/node.h"
#include "proxy/apps/table.h"
#include "proxy/federation/federation.h"

struct admin_node {
    struct federation *federation;
    struct table *table;
    struct topology_discovery *discovery;
};

/* Both outlive the result. */
struct node admin_node_of(struct admin_node *parts, const struct transport *transport);

#endif
