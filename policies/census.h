/* How many of an application's containers each host, rack and sub-cluster holds, by role: what a
 * rule is checked against. It lives in an arena. */
#ifndef POLICIES_CENSUS_H
#define POLICIES_CENSUS_H

#include "common/base/hash.h"
#include "common/yarn/master.h"
#include "policies/placement.h"

/* A container, or the plan for one. Names match in any letter case. */
struct occupant {
    const char *host;
    const char *rack; /* NULL if not known, which no rule of that scope allows */
    int subcluster;
    int32_t priority;
    string_array tags;
};

struct census;

struct census *census_create(struct arena *arena, const struct hash_key *key);
void census_add(struct census *census, const struct occupant *occupant);
void census_add_many(struct census *census, const struct occupant *occupant, int32_t containers);

/* The containers of a role in the same host, rack or sub-cluster as `place`, or anywhere. */
int64_t census_count(const struct census *census, const struct role *role, enum scope scope,
                     const struct occupant *place);

/* How many such newcomers the rule lets go there, one after the other; INT32_MAX for any number. */
int32_t census_allowance(const struct census *census, const struct rule *rule,
                         const struct occupant *newcomer);

/* True if the rule does not bind the newcomer, or lets it go there. */
bool census_allows(const struct census *census, const struct rule *rule,
                   const struct occupant *newcomer);

bool role_covers(const struct role *role, int32_t priority, string_array tags);

#endif
