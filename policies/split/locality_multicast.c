/* Demand for a host or a rack follows it to its owner. The rest is shared out by the blend. */
#include "policies/split/rules.h"

static subcluster_set active_with_weight(const struct policy *policy, subcluster_set active,
                                         int home)
{
    (void)home;
    subcluster_set usable = 0;
    FOR_EACH_SUBCLUSTER (s, active) {
        if (policy->weights[s] > 0) {
            usable |= subcluster_bit(s);
        }
    }
    return usable;
}

subcluster_set locality_multicast_route(subcluster_set usable, struct location location)
{
    return location.kind == LOCATION_UNKNOWN ? usable : usable & location.owners;
}

/* An AM states one container as a host row and again as a rack row, so the two do not add up. */
static int64_t localised_demand(const struct locality *sum)
{
    return sum->on_hosts > sum->on_own_racks ? sum->on_hosts : sum->on_own_racks;
}

int32_t locality_multicast_local_shares(subcluster_set over, const struct locality *sums,
                                        int32_t containers, bool relax_locality, double *shares)
{
    int64_t total = 0;
    FOR_EACH_SUBCLUSTER (s, over) {
        int64_t demand = relax_locality ? localised_demand(&sums[s]) : sums[s].strict_limit;
        shares[s] = (double)demand;
        total += demand;
    }
    if (total <= containers) {
        return (int32_t)total;
    }
    FOR_EACH_SUBCLUSTER (s, over) {
        shares[s] = shares[s] * containers / (double)total;
    }
    return containers;
}

const struct policy_rules locality_multicast_rules = {
    .name = "locality-multicast",
    .usable = active_with_weight,
    .route = locality_multicast_route,
    .local_shares = locality_multicast_local_shares,
};
