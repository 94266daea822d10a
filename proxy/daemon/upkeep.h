/* Keeps the inventory's listings current for as long as somebody wants them, and frees them
 * afterwards. With nothing wanted and nothing held, it has no timer. */
#ifndef PROXY_DAEMON_UPKEEP_H
#define PROXY_DAEMON_UPKEEP_H

#include "policies/inventory.h"
#include "proxy/rm/nodes.h"
#include "proxy/store/store.h"

struct upkeep;

/* `nodes` and `inventory` outlive it. */
struct upkeep *upkeep_create(uv_loop_t *loop, struct nodes *nodes, struct inventory *inventory);

/* The wish holds for some seconds, so that it lasts from one heartbeat to the next. */
void upkeep_want(struct upkeep *upkeep, subcluster_set subclusters);

/* Fetches these listings now, and calls `done` within a few seconds, whatever the RMs do. Those
 * that have not come by then are not current. */
void upkeep_refresh(struct upkeep *upkeep, subcluster_set subclusters, struct store_done done);

/* Takes the end of every fetch, whoever started it. Returns true if the labels have changed. */
bool upkeep_take(struct upkeep *upkeep, int subcluster, const struct node_listing *listing);

/* Fails the refreshes that wait. The memory is freed as the loop runs on. */
void upkeep_destroy(struct upkeep *upkeep);

#endif
