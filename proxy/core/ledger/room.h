/* How many containers of a key a sub-cluster can grant now, as far as anything shows. */
#ifndef PROXY_CORE_LEDGER_ROOM_H
#define PROXY_CORE_LEDGER_ROOM_H

#include "proxy/core/ledger/ask_targets.h"

enum { ROOM_UNKNOWN = -1 };

/* The count, or ROOM_UNKNOWN. It is 0 only if the sub-cluster is known to be full for the key. */
int32_t room_for(const struct ask_targets *targets, int subcluster, const struct key *key);

/* True for a key with a custom resource, such as GPUs. Headroom mostly leaves those out. */
bool room_needs_listings(const struct key *key);

/* True if the room is counted node by node, so that no more than that can be granted now. */
bool room_is_listed(const struct ask_targets *targets, int subcluster, const struct key *key);

/* The sub-cluster has granted a container for the key, or none in time. `until` is for how long the
 * latter is to keep like asks away. */
void room_note_grant(struct ask_targets *targets, int subcluster, const struct key *key);
void room_note_stall(struct ask_targets *targets, int subcluster, const struct key *key,
                     int64_t until);

/* Until when an ask like the key's is known to stall at the sub-cluster, or 0. */
int64_t room_lacks_until(const struct ask_targets *targets, int subcluster, const struct key *key);

#endif
