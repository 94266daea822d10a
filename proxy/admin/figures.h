/* What this node's applications, taken together, know of each sub-cluster. */
#ifndef PROXY_ADMIN_FIGURES_H
#define PROXY_ADMIN_FIGURES_H

#include "proxy/admin/node.h"

enum figure {
    FIGURE_APPLICATIONS,
    FIGURE_PENDING,
    FIGURE_CONTAINERS,

    /* These are the highest that any application has seen, or -1. */
    FIGURE_UP, /* 1 if the RM answers, 0 if it does not or the node's last call has failed */
    FIGURE_HEADROOM_MB,
    FIGURE_NODES,
    FIGURE_EPOCH,

    FIGURE_COUNT,
};

struct figures {
    size_t applications;
    int64_t of[MAX_SUBCLUSTERS][FIGURE_COUNT];
};

/* Takes time in proportion to the node's keys and containers. */
void figures_take(const struct node *node, struct figures *out);

#endif
