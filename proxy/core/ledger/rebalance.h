/* Moves the shares that make no progress to where there is room.
 *
 * A share that has waited too long marks its sub-cluster as stalled for that key. Demand leaves
 * stalled sub-clusters and never enters them, so it comes to rest when all are full. The mark goes
 * when the sub-cluster shows a sign of room. */
#ifndef PROXY_CORE_LEDGER_REBALANCE_H
#define PROXY_CORE_LEDGER_REBALANCE_H

#include "proxy/core/ledger/ask_targets.h"

struct rebalancing {
    struct ask_targets *targets;
    int64_t now;
    int64_t patience; /* the setting rebalance_after */
};

/* Marks the key's stalled shares and moves what it can. Returns how many containers moved. A key
 * that is `changed` afterwards must be reconciled. */
int32_t rebalance_key(struct key *key, const struct rebalancing *how, bool *changed);

/* Lifts the marks that no longer hold. */
void rebalance_clear_stalls(struct key *key, const struct rebalancing *how);

/* Call it after the grant has come off the share. */
void rebalance_note_grant(struct key *key, const struct rebalancing *how, int subcluster);

#endif
