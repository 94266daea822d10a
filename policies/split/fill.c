/* Sub-clusters are filled one after the other. Hosts and racks go as under locality-multicast. */
#include "policies/split/rules.h"

static subcluster_set active_in_order(const struct policy *policy, subcluster_set active, int home)
{
    (void)home;
    subcluster_set usable = 0;
    FOR_EACH_SUBCLUSTER (s, active) {
        usable |= policy->ranks[s] > 0 ? subcluster_bit(s) : 0;
    }
    return usable;
}

const struct policy_rules fill_rules = {
    .name = "fill",
    .goes_in_order = true,
    .usable = active_in_order,
    .route = locality_multicast_route,
    .local_shares = locality_multicast_local_shares,
};
