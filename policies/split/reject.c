/* No row goes anywhere. */
#include "policies/split/rules.h"

static subcluster_set none(const struct policy *policy, subcluster_set active, int home)
{
    (void)policy;
    (void)active;
    (void)home;
    return 0;
}

const struct policy_rules reject_rules = {
    .name = "reject",
    .usable = none,
};
