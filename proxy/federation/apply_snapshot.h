/* Puts what a store holds in force: members, policies and drains. Only the federation and the
 * topology discovery call it. */
#ifndef PROXY_FEDERATION_APPLY_SNAPSHOT_H
#define PROXY_FEDERATION_APPLY_SNAPSHOT_H

#include "proxy/federation/state.h"

/* The `apply` of struct store_options, for a federation. */
bool snapshot_apply(void *context, const struct store_snapshot *snapshot, struct error *error);

/* Takes over `queues`, and makes applications follow them and all else in the view. */
void snapshot_publish(struct federation *federation, struct queues *queues);

/* Makes applications follow a change of the topology, or of the inventory's labels. */
void snapshot_announce(struct federation *federation);

/* Gives a member its state and its RMs. */
void snapshot_set_member(struct federation *federation, int subcluster, const char *state,
                         const struct rm_address *rms, size_t count);

#endif
