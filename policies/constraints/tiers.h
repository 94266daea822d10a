/* The operator's ordered tiers of hosts, such as permanent nodes and elastic VMs. */
#ifndef POLICIES_CONSTRAINTS_TIERS_H
#define POLICIES_CONSTRAINTS_TIERS_H

#include "common/yarn/master.h"
#include "policies/constraints/placement.h"
#include "policies/subclusters.h"

/* The tier of every host that matches none. */
enum { TIER_OTHER = MAX_TIERS };

struct tier {
    const char *name;
    string_array hosts; /* patterns, as in the shell */
    subcluster_set subclusters;
    bool elastic;
};

struct tiers;

/* None yet. They live in `arena`, which must stay where it is. */
struct tiers *tiers_create(struct arena *arena);

/* Copies a tier behind the others. Fails for a bad or taken name, a bad pattern, or past a limit.
 */
bool tiers_add(struct tiers *tiers, const struct tier *tier, struct error *error);

/* The first tier that has the host by pattern, or its sub-cluster. `tiers` may be NULL, for none.
 */
int tiers_of_host(const struct tiers *tiers, const char *host, int subcluster);

/* NULL and false for TIER_OTHER. */
const char *tiers_name(const struct tiers *tiers, int tier);
bool tiers_is_elastic(const struct tiers *tiers, int tier);

/* Appends the tier of that name, or TIER_OTHER for "other", to the placement's list. Fails if it is
 * there already, is unknown, or is not on the list of `among`, if that has one. */
bool tiers_choose(const struct tiers *tiers, const char *name, const struct placement *among,
                  struct placement *placement, struct error *error);

/* Sets the list to every tier in order, and then TIER_OTHER. Without tiers it is empty. */
void tiers_choose_all(const struct tiers *tiers, struct placement *placement);

#endif
