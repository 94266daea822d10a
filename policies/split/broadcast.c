/* Every row goes, unchanged, to every active sub-cluster, whatever its weight. */
#include "policies/split/rules.h"

static subcluster_set all_active(const struct policy *policy, subcluster_set active, int home)
{
    (void)policy;
    (void)home;
    return active;
}

const struct policy_rules broadcast_rules = {
    .name = "broadcast",
    .copies_counts = true,
    .usable = all_active,
};
