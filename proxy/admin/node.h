/* The parts of the daemon that the admin API reads and acts on. */
#ifndef PROXY_ADMIN_NODE_H
#define PROXY_ADMIN_NODE_H

#include "proxy/apps/bypass.h"
#include "proxy/apps/table.h"
#include "proxy/federation/federation.h"
#include "proxy/federation/node_list_refresh.h"

struct node {
    const struct transport *transport;
    struct federation *federation;
    struct table *table;
    struct node_list_refresh *node_lists;
    const struct bypass *bypass;
};

#endif
