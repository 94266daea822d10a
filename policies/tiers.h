/* The operator's ordered tiers of hosts, such as permanent nodes and elastic VMs. */
#ifndef POLICIES_TIERS_H
#define POLICIES_TIERS_H

#include "policies/placement.h"
#include "policies/subclusters.h"

/* The tier of every host that matches none. */
enum { TIER_OTHER = MAX_TIERS };

struct tiers;

/* The first tier that has the host by pattern, or its sub-cluster. `tiers` may be NULL, for none.
 */
int tiers_of_host(const struct tiers *tiers, const char *host, int subcluster);

/* NULL and false for TIER_OTHER. */
const char *tiers_name(const struct tiers *tiers, int tier);
bool tiers_is_elastic(const struct tiers *tiers, int tier);

#endif
