/* Fetches the RMs' node listings for the whole daemon, one at a time from each. It keeps those in
 * the inventory current for as long as somebody wants them, and frees them afterwards. With nothing
 * wanted and nothing held, it has no timer. */
#ifndef PROXY_FEDERATION_NODE_LIST_REFRESH_H
#define PROXY_FEDERATION_NODE_LIST_REFRESH_H

#include "common/yarn/client.h"
#include "policies/inventory.h"
#include "proxy/rm/channel.h"
#include "proxy/store/store.h"

struct node_list_refresh;

/* The end of a fetch. The listing is borrowed, and has the nodes of every state. It is NULL after a
 * failure, which has been logged. */
typedef void node_list_callback(void *context, int subcluster, const struct node_listing *listing,
                                bool labels_changed);

/* `transport` and `inventory` outlive it. */
struct node_list_refresh *node_list_refresh_create(const struct transport *transport,
                                                   struct inventory *inventory,
                                                   node_list_callback *callback, void *context);

/* Keeps these listings for some seconds more, so from one heartbeat to the next. Those that are
 * `urgent` too are renewed as soon as their RM may be asked again, and the others ever more rarely.
 */
void node_list_refresh_want(struct node_list_refresh *lists, subcluster_set subclusters,
                            subcluster_set urgent);

/* Fetches every member's listing now, or if `paced`, those whose RM may be asked again. It calls
 * `done` within a few seconds, whatever the RMs do. Those that have not come by then are not
 * current. */
void node_list_refresh_now(struct node_list_refresh *lists, bool paced, struct store_done done);

/* Starts a fetch from each member that has given no listing in the last `age_ms`, unless it has one
 * in flight. Returns those members. */
subcluster_set node_list_refresh_older_than(struct node_list_refresh *lists, uint64_t age_ms);

bool node_list_refresh_is_fetching(const struct node_list_refresh *lists);

/* Fails the refreshes that wait, and drops the fetches. The memory is freed as the loop runs on. */
void node_list_refresh_destroy(struct node_list_refresh *lists);

#endif
