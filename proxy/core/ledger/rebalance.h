/* Moves the shares that cannot be served to where there is room.
 *
 * A sub-cluster is blocked for a key if it is known to be full, or has stalled: a share has waited
 * there for too long, be it of this key or of one like it. Demand leaves blocked sub-clusters and
 * never enters them, so it comes to rest when all are full. A stall ends when more room shows. */
#ifndef PROXY_CORE_LEDGER_REBALANCE_H
#define PROXY_CORE_LEDGER_REBALANCE_H

#include "proxy/core/ledger/ask_targets.h"

/* False if asks stay where the policy has put them. */
bool rebalance_is_on(const struct ask_targets *targets);

/* Finds out where the key is blocked. True if that has changed, so that it must be reconciled. */
bool rebalance_judge(struct key *key, struct ask_targets *targets);

/* Moves what it can of the shares that cannot be served, and returns how many containers. */
int32_t rebalance_move(struct key *key, struct ask_targets *targets);

/* Asks for more than the shares of a relaxed key, where that may find room sooner. Call it last. */
void rebalance_add_extra(struct key *key, struct ask_targets *targets);

/* Call it after the grant has come off the share. */
void rebalance_note_grant(struct key *key, struct ask_targets *targets, int subcluster);

#endif
