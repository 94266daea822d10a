/* Keeps the inventory's listings current for as long as somebody wants them, and frees them
 * afterwards. With nothing wanted and nothing held, it has no timer. */
#ifndef PROXY_DAEMON_RESTOCK_H
#define PROXY_DAEMON_RESTOCK_H

#include "policies/inventory.h"
#include "proxy/rm/nodes.h"
#include "proxy/store/store.h"

struct restock;

/* `nodes` and `inventory` outlive it. */
struct restock *restock_create(uv_loop_t *loop, struct nodes *nodes, struct inventory *inventory);

/* Keeps these listings for some seconds more, so from one heartbeat to the next. Those that are
 * `urgent` too are renewed as soon as their RM may be asked again, and the others ever more rarely.
 */
void restock_want(struct restock *restock, subcluster_set subclusters, subcluster_set urgent);

/* Fetches these listings now, or if `paced`, those whose RM may be asked again. It calls `done`
 * within a few seconds, whatever the RMs do. Those that have not come by then are not current. */
void restock_refresh(struct restock *restock, subcluster_set subclusters, bool paced,
                     struct store_done done);

/* Takes the end of every fetch, whoever started it. Returns true if the labels have changed. */
bool restock_take(struct restock *restock, int subcluster, const struct node_listing *listing);

/* Fails the refreshes that wait. The memory is freed as the loop runs on. */
void restock_destroy(struct restock *restock);

#endif
