/* What an operator or a job says about where containers go, beyond hosts and racks by name. These
 * are plain values, which may be copied. docs/placement.md has their meaning. */
#ifndef POLICIES_CONSTRAINTS_PLACEMENT_H
#define POLICIES_CONSTRAINTS_PLACEMENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/base/error.h"

enum { MAX_RULES = 16, MAX_TIERS = 16, MAX_TAG_LENGTH = 100, DEFAULT_RULE_DELAY_MS = 10000 };

/* From narrow to wide. A rule's scope is one of the first three. */
enum scope { SCOPE_HOST, SCOPE_RACK, SCOPE_SUBCLUSTER, SCOPE_ANYWHERE };

/* Some of an application's containers; with neither a priority nor a tag, all of them. */
struct role {
    bool has_priority;
    int32_t priority;
    char tag[MAX_TAG_LENGTH + 1]; /* an allocation tag, or "" */
};

enum rule_kind { RULE_SPREAD, RULE_GATHER };

/* Where a container of `role` may go, by the containers of `counted` that are there already.
 * Spread allows `others` of them in the same host, rack or sub-cluster. Gather needs one, unless
 * there is none anywhere and the new container would itself be counted. */
struct rule {
    enum rule_kind kind;
    enum scope scope;
    struct role role;
    struct role counted;
    int32_t others;
    bool required;
    int64_t delay_ms; /* after which a rule that is not required gives way */
};

enum packing { PACKING_NONE, PACKING_PACK, PACKING_SPREAD };

/* The longest timeout is half of the time for which an RM keeps a container that nobody launches.
 */
enum {
    MAX_GANG_SIZE = 10000,
    MIN_GANG_TIMEOUT_MS = 1000,
    DEFAULT_GANG_TIMEOUT_MS = 60 * 1000,
    MAX_GANG_TIMEOUT_MS = 5 * 60 * 1000,
};

/* Containers that reach the AM in one reply. docs/gangs.md has the meaning. */
struct gang_terms {
    int32_t size; /* 0 for no gang */
    int32_t timeout_ms;
    bool soft;
};

/* A zeroed one says nothing. */
struct placement {
    size_t rule_count;
    struct rule rules[MAX_RULES];
    enum packing packing;

    /* The numbers of the tiers to use, best first; see tiers.h. With none, hosts are all alike. */
    size_t tier_count;
    int tiers[MAX_TIERS + 1];

    /* How far a strict ask may widen: by scope, whether it does, and how long after it was made. */
    bool widens[SCOPE_ANYWHERE + 1];
    int64_t widen_after_ms[SCOPE_ANYWHERE + 1];

    struct gang_terms gang; /* of the application's first containers */
};

const char *scope_name(enum scope scope);
const char *rule_kind_name(enum rule_kind kind);
const char *packing_name(enum packing packing);

/* Each takes any letter case, and fails with a message that lists the names. The scope is a rule's,
 * and may be spelt "node" or "sub-cluster". */
bool scope_of_name(const char *name, enum scope *scope, struct error *error);
bool rule_kind_of_name(const char *name, enum rule_kind *kind, struct error *error);
bool packing_of_name(const char *name, enum packing *packing, struct error *error);

/* Fails for a tag that is empty or too long. */
bool role_set_tag(struct role *role, const char *tag, struct error *error);

/* Adds a rule, unless it is there already. Fails past MAX_RULES. */
bool placement_add_rule(struct placement *placement, const struct rule *rule, struct error *error);

/* Adds "rack", "subcluster" or "federation" to the ladder, with a delay such as "10s". Fails for
 * any other text, and for a rung that is there already. */
bool placement_add_rung(struct placement *placement, const char *name, const char *delay,
                        struct error *error);

/* Takes a duration such as "90s". Fails for any other text, and outside the limits. */
bool gang_terms_set_timeout(struct gang_terms *terms, const char *text, struct error *error);

/* True if they have the same rules, packing and tiers. Their ladders and gangs may differ. */
bool placement_picks_alike(const struct placement *a, const struct placement *b);

/* True if it says nothing. */
bool placement_is_empty(const struct placement *placement);

#endif
