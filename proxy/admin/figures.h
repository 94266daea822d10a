/* What this node's applications, taken together, know of each sub-cluster, and use of it. */
#ifndef PROXY_ADMIN_FIGURES_H
#define PROXY_ADMIN_FIGURES_H

#include "proxy/admin/node.h"

enum figure {
    FIGURE_APPLICATIONS,
    FIGURE_PENDING,
    FIGURE_CONTAINERS,
    FIGURE_SUM_COUNT,

    /* These are the highest that any application has seen, or -1. */
    FIGURE_UP = FIGURE_SUM_COUNT, /* 1 if the RM answers, 0 if not or if the last call failed */
    FIGURE_HEADROOM_MB,
    FIGURE_NODES,
    FIGURE_EPOCH,
    FIGURE_COUNTS_CORES,

    FIGURE_COUNT,
};

struct figures {
    size_t applications;
    int64_t gangs; /* the applications that wait for one */
    int64_t held_for_gangs;
    int64_t of[MAX_SUBCLUSTERS][FIGURE_COUNT];
};

/* The applications of one queue, or of several that are counted as one. */
struct queue_figures {
    const char *name; /* UTF-8, without a control character */
    int64_t applications;
    int64_t wanted;
    int64_t of[MAX_SUBCLUSTERS][FIGURE_SUM_COUNT];
};
typedef ARRAY(struct queue_figures) queue_figures_array;

/* Each takes time in proportion to the node's keys and containers. */
void figures_take(const struct node *node, struct figures *out);

/* Users can make queues, so the names are few: queues that are named after their users count as
 * "<parent>.%user", and those beyond a limit as "(other)". It leaves out the applications that
 * another node counts. The result holds until the arena is reset or an application's next step. */
queue_figures_array figures_take_queues(const struct node *node, struct arena *arena);

#endif
