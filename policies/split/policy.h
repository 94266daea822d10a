/* Where demand belongs. A policy is a pure function of a view of the federation: it routes a host
 * or rack row, and shares out a key's ANY from that key's sums. docs/policies.md has the rules. */
#ifndef POLICIES_SPLIT_POLICY_H
#define POLICIES_SPLIT_POLICY_H

#include <stddef.h>

#include "common/yarn/master.h"
#include "policies/constraints/placement.h"
#include "policies/subclusters.h"
#include "policies/topology.h"

enum policy_kind {
    POLICY_LOCALITY_MULTICAST,
    POLICY_BROADCAST,
    POLICY_HOME,
    POLICY_REJECT,
    POLICY_FILL
};

/* What an operator sets for a queue. */
struct policy {
    enum policy_kind kind;
    double weights[MAX_SUBCLUSTERS];
    double alpha;
    uint8_t
        ranks[MAX_SUBCLUSTERS];   /* the places in its order, from 1; 0 for one that is left out */
    bool start_at_register;       /* start every unmanaged AM at register, and not on first need */
    int32_t small_job_containers; /* up to so many, a job stays in one sub-cluster; 0 for never */
    const struct placement *placement; /* NULL if it says nothing; struct queues owns it */
};

/* Locality-multicast with equal weights and alpha 0. */
struct policy policy_default(void);

const char *policy_name(enum policy_kind kind);

/* The kind of a name in any letter case. Fails with a message that lists the names. */
bool policy_kind_of_name(const char *name, enum policy_kind *kind, struct error *error);

/* The members of `active` that the policy may ask. Empty under reject. */
subcluster_set policy_usable(const struct policy *policy, subcluster_set active, int home);

/* True if each usable sub-cluster is asked for the whole count, and not for a share of it. */
bool policy_copies_counts(const struct policy *policy);

/* True if plain demand takes the sub-clusters in order, by policy_fill_in_order and not by the
 * blend. */
bool policy_goes_in_order(const struct policy *policy);

/* True if headroom has a say in every split. */
bool policy_goes_by_headroom(const struct policy *policy);

/* The member of `among` that comes first in the order, or NO_SUBCLUSTER if it is empty. */
int policy_first(const struct policy *policy, subcluster_set among);

/* Sets the counts of `over`, which is not empty: each in turn gets as many of `containers` as its
 * room holds, and the first also what none has room for. */
void policy_fill_in_order(const struct policy *policy, subcluster_set over, const int32_t *rooms,
                          int32_t containers, int32_t *counts);

/* The sub-clusters that get a host or rack row, unchanged, wherever its key has a positive ANY.
 * Under locality-multicast these are the usable owners, and all usable ones for an unknown name. */
subcluster_set policy_route(const struct policy *policy, subcluster_set usable,
                            struct location location);

/* The part of plain demand for each of a set of sub-clusters. The parts add up to 1. */
struct blend {
    subcluster_set over;
    double parts[MAX_SUBCLUSTERS]; /* set for the members of `over` only */
    uint8_t
        ranks[MAX_SUBCLUSTERS]; /* likewise; the lower goes first, and without an order all are 0 */
};

/* `over` is a part of the usable set, and not empty. `headroom_mb` is read for `heard` only. */
void policy_blend(const struct policy *policy, subcluster_set over, subcluster_set heard,
                  const int64_t *headroom_mb, struct blend *out);

/* What the host and rack rows of one key add up to at one sub-cluster. */
struct locality {
    int64_t on_hosts;
    int64_t on_own_racks; /* on racks that it alone owns */
    int64_t strict_limit; /* the most that it can serve of a strict ANY */
};

/* The sub-clusters in whose sums a row counts. */
subcluster_set policy_counts_at(struct location location, int home);

/* Counts `containers` more of a row, or fewer if negative, into the sums of one of those. */
void policy_count_row(struct locality *sums, int subcluster, struct location location,
                      bool relax_locality, int64_t containers);

/* The part of an ANY that follows hosts and racks. Returns its whole count, and leaves in `shares`
 * the exact share of each member of `over`. Of a relaxed ANY, the rest follows the blend. Of a
 * strict one, the rest waits; but under home all is home's, as there is nowhere else to wait. */
int32_t policy_local_shares(const struct policy *policy, subcluster_set over,
                            const struct locality *sums, int32_t containers, bool relax_locality,
                            double *shares);

/* The rounding offset of a key, from 0 up to 1. Consecutive request ids spread evenly over that
 * range, so many keys of one container each follow the shares closely. */
double policy_offset(uint64_t salt, int32_t priority, int64_t allocation_request_id,
                     enum execution_type execution_type);

#endif
