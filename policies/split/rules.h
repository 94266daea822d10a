/* What tells one policy from another. A new policy is a file that defines its rules, and a row in
 * the table of policy.c. Only this folder includes this header. */
#ifndef POLICIES_SPLIT_RULES_H
#define POLICIES_SPLIT_RULES_H

#include "policies/split/policy.h"

/* Each member stands behind the function of its name in policy.h. */
struct policy_rules {
    const char *name;
    bool copies_counts;
    bool goes_in_order;
    subcluster_set (*usable)(const struct policy *policy, subcluster_set active, int home);

    /* A policy that pays no heed to locality leaves these two out. Its rows then go to all that
     * are usable, and none of its demand waits. */
    subcluster_set (*route)(subcluster_set usable, struct location location);
    int32_t (*local_shares)(subcluster_set over, const struct locality *sums, int32_t containers,
                            bool relax_locality, double *shares);
};

/* For the policies that treat hosts and racks as locality-multicast does. */
subcluster_set locality_multicast_route(subcluster_set usable, struct location location);
int32_t locality_multicast_local_shares(subcluster_set over, const struct locality *sums,
                                        int32_t containers, bool relax_locality, double *shares);

extern const struct policy_rules broadcast_rules;
extern const struct policy_rules fill_rules;
extern const struct policy_rules home_rules;
extern const struct policy_rules locality_multicast_rules;
extern const struct policy_rules reject_rules;

#endif
