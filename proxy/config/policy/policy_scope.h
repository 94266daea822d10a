/* The sub-clusters that may have a weight or a drain. */
#ifndef PROXY_CONFIG_POLICY_POLICY_SCOPE_H
#define PROXY_CONFIG_POLICY_POLICY_SCOPE_H

#include "policies/subclusters.h"

struct policy_scope {
    const struct subcluster_names *names;
    subcluster_set known;
};

/* The number of such a sub-cluster, or NO_SUBCLUSTER. */
static inline int policy_scope_find(struct policy_scope scope, const char *id)
{
    int s = subcluster_find(scope.names, id);
    return s != NO_SUBCLUSTER && subcluster_in(s, scope.known) ? s : NO_SUBCLUSTER;
}

#endif
