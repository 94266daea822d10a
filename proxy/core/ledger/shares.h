/* How much of a key's need waits at each sub-cluster. Shares persist: a new count moves only the
 * difference, since splitting afresh after every grant would favour the RM that answers first. */
#ifndef PROXY_CORE_LEDGER_SHARES_H
#define PROXY_CORE_LEDGER_SHARES_H

#include "proxy/core/ledger/ask_targets.h"

/* Makes the shares add up to the key's need, less what nobody can serve. */
void shares_reconcile(struct key *key, struct ask_targets *targets);

/* For a relaxed key that waits though it has nowhere to move: asks the RMs for more than their
 * shares, so that it is met wherever room appears first. No RM is asked for more than the need, and
 * all together for no more than three times that. It holds until the next reconciling. */
void shares_add_extra(struct key *key, const struct ask_targets *targets);

/* The members of `among` that the key's demand may enter. Under small_job_containers, a small job
 * keeps to the sub-clusters that it has used, and if none of them is there, draws one more. */
subcluster_set shares_narrow(const struct key *key, struct ask_targets *targets,
                             subcluster_set among);

/* Forgets the shares and their history, so that the next reconciling splits the key as if new. */
void shares_reset(struct key *key);

/* Starts the count of grants anew, so that no sub-cluster has to catch up with the past. */
void shares_forget_history(struct key *key);

int64_t shares_sum(const struct key *key, subcluster_set over);

/* False for a grant beyond the sub-cluster's share that would only bend the weights. An RM makes
 * such a grant when our row crosses an earlier one. */
bool shares_admit(const struct key *key, const struct ask_targets *targets, int subcluster);

/* Takes a reserved grant off the sub-cluster's share. */
void shares_record_grant(struct grant_reservation *reservation, int subcluster);

/* Takes back the history of a grant that the AM will not get after all. */
void shares_retract_grant(struct key *key, const struct grant_reservation *reservation,
                          int subcluster);

#endif
