/* How many of an application's containers each host, rack and sub-cluster holds, by role: what a
 * rule is checked against. It lives in an arena. */
#ifndef POLICIES_PLACEMENT_CONTAINER_COUNTS_H
#define POLICIES_PLACEMENT_CONTAINER_COUNTS_H

#include "common/base/hash.h"
#include "common/yarn/master.h"
#include "policies/constraints/placement.h"

/* A container, or the plan for one. Names match in any letter case. */
struct container_place {
    const char *host;
    const char *rack; /* NULL if not known, which no rule of that scope allows */
    int subcluster;
    int32_t priority;
    string_array tags;
};

struct container_counts;

struct container_counts *container_counts_create(struct arena *arena, const struct hash_key *key);
void container_counts_add(struct container_counts *container_counts,
                          const struct container_place *container_place);
void container_counts_add_many(struct container_counts *container_counts,
                               const struct container_place *container_place, int32_t containers);

/* The containers of a role in the same host, rack or sub-cluster as `place`, or anywhere. */
int64_t container_counts_count(const struct container_counts *container_counts,
                               const struct role *role, enum scope scope,
                               const struct container_place *place);

/* How many such newcomers the rule lets go there, one after the other; INT32_MAX for any number. */
int32_t container_counts_allowance(const struct container_counts *container_counts,
                                   const struct rule *rule, const struct container_place *newcomer);

/* True if the rule does not bind the newcomer, or lets it go there. */
bool container_counts_allow(const struct container_counts *container_counts,
                            const struct rule *rule, const struct container_place *newcomer);

bool role_covers(const struct role *role, int32_t priority, string_array tags);

#endif
