/* Keeps the inventory's listings current for as long as somebody wants them, and frees them
 * afterwards. With nothing wanted and nothing held, it has no timer. */
#ifndef PROXY_FEDERATION_NODE_LIST_REFRESH_H
#define PROXY_FEDERATION_NODE_LIST_REFRESH_H

#include "policies/inventory.h"
#include "proxy/rm/nodes.h"
#include "proxy/store/store.h"

struct node_list_refresh;

/* `nodes` and `inventory` outlive it. */
struct node_list_refresh *node_list_refresh_create(uv_loop_t *loop, struct nodes *nodes,
                                                   struct inventory *inventory);

/* Keeps these listings for some seconds more, so from one heartbeat to the next. Those that are
 * `urgent` too are renewed as soon as their RM may be asked again, and the others ever more rarely.
 */
void node_list_refresh_want(struct node_list_refresh *node_lists, subcluster_set subclusters,
                            subcluster_set urgent);

/* Fetches these listings now, or if `paced`, those whose RM may be asked again. It calls `done`
 * within a few seconds, whatever the RMs do. Those that have not come by then are not current. */
void node_list_refresh_refresh(struct node_list_refresh *node_lists, subcluster_set subclusters,
                               bool paced, struct store_done done);

/* Takes the end of every fetch, whoever started it. Returns true if the labels have changed. */
bool node_list_refresh_take(struct node_list_refresh *node_lists, int subcluster,
                            const struct node_listing *listing);

/* Fails the refreshes that wait. The memory is freed as the loop runs on. */
void node_list_refresh_destroy(struct node_list_refresh *node_lists);

#endif
