/* The split of a whole list of asks, with every key taken as new. A running application instead
 * carries its shares forward in its ledger, by the same functions of policy.h. */
#ifndef POLICIES_SPLIT_SPLIT_H
#define POLICIES_SPLIT_SPLIT_H

#include "policies/split/policy.h"

/* All that a split depends on, besides the asks. */
struct split_view {
    const char *queue; /* for messages */
    const struct policy *policy;
    const struct topology *topology;
    int home;
    subcluster_set active;
    subcluster_set heard;
    int64_t headroom_mb[MAX_SUBCLUSTERS]; /* read for `heard` only */
    uint64_t salt;                        /* for policy_offset */
    struct hash_key hash_key;             /* has no effect on the result */
};

/* Where one ask goes. */
struct split_row {
    subcluster_set to;
    const int32_t *counts; /* by sub-cluster, or NULL if each gets the ask's own count */
};

/* Returns a row for each ask, in `arena`. No count may be negative. Fails, with NULL, if the policy
 * leaves no sub-cluster usable. */
const struct split_row *split_asks(struct arena *arena, const struct split_view *view,
                                   const struct ask *asks, size_t count, struct error *error);

/* The count that a sub-cluster is asked for, which is 0 outside `row->to`. */
int32_t split_count(const struct split_row *row, const struct ask *ask, int subcluster);

#endif
