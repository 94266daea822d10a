/* Fetches the RMs' node listings for the whole daemon, one at a time from each. It decides neither
 * when one is needed nor what becomes of it. */
#ifndef PROXY_RM_NODES_H
#define PROXY_RM_NODES_H

#include "common/yarn/client.h"
#include "proxy/rm/channel.h"

struct nodes;

/* The listing is borrowed, and has the nodes of every state. It is NULL after a failure, which has
 * been logged. */
typedef void nodes_callback(void *context, int subcluster, const struct node_listing *listing);

/* Nothing is sent yet. */
struct nodes *nodes_create(const struct transport *transport, nodes_callback *callback,
                           void *context);

/* Starts a fetch from each that has none in flight. Each fetch ends in one callback, from the loop.
 */
void nodes_fetch(struct nodes *nodes, subcluster_set subclusters);

subcluster_set nodes_in_flight(const struct nodes *nodes);

/* The members that have given no listing in the last `age_ms`. */
subcluster_set nodes_older_than(const struct nodes *nodes, uint64_t age_ms);

/* Drops the fetches in flight, without a callback. */
void nodes_destroy(struct nodes *nodes);

#endif
