/* Every row goes, unchanged, to the home sub-cluster. */
#include "policies/split/rules.h"

static subcluster_set home_alone(const struct policy *policy, subcluster_set active, int home)
{
    (void)policy;
    return active & subcluster_bit(home);
}

const struct policy_rules home_rules = {
    .name = "home",
    .copies_counts = true,
    .usable = home_alone,
};
