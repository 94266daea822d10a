/* The daemon's side of what the admin API is handed. */
#ifndef PROXY_DAEMON_CONTROLS_H
#define PROXY_DAEMON_CONTROLS_H

#include "proxy/daemon/federation.h"
#include "proxy/daemon/table.h"

struct controls {
    struct federation *federation;
    struct table *table;
    struct survey *survey;
};

/* Both outlive the result. */
struct node controls_node(struct controls *controls, const struct transport *transport);

#endif
