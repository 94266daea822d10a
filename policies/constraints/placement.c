#include "policies/constraints/placement.h"

#include <string.h>
#include <strings.h>

#include "common/base/alloc.h"
#include "common/base/duration.h"

static const char *const scope_names[] = {"host", "rack", "subcluster", "anywhere"};
static const char *const rung_names[] = {"rack", "subcluster", "federation"};
static const char *const kind_names[] = {[RULE_SPREAD] = "spread", [RULE_GATHER] = "gather"};
static const char *const packing_names[] = {
    [PACKING_NONE] = "none", [PACKING_PACK] = "pack", [PACKING_SPREAD] = "spread"};

const char *scope_name(enum scope scope)
{
    return scope_names[scope];
}

const char *rule_kind_name(enum rule_kind kind)
{
    return kind_names[kind];
}

const char *packing_name(enum packing packing)
{
    return packing_names[packing];
}

/* The index of `name`, or -1 and a message. */
static int find_name(const char *name, const char *what, const char *const *names, int count,
                     struct error *error)
{
    const char *plain = strcasecmp(name, "node") == 0          ? "host"
                        : strcasecmp(name, "sub-cluster") == 0 ? "subcluster"
                                                               : name;
    for (int i = 0; i < count; i++) {
        if (strcasecmp(plain, names[i]) == 0) {
            return i;
        }
    }
    error_set(error, "unknown %s \"%.100s\"; use", what, name);
    for (int i = 0; i < count; i++) {
        error_append(error, "%s %s", i == 0 ? "" : i + 1 < count ? "," : " or", names[i]);
    }
    return -1;
}

bool scope_of_name(const char *name, enum scope *scope, struct error *error)
{
    int found = find_name(name, "scope", scope_names, SCOPE_ANYWHERE, error);
    *scope = found < 0 ? *scope : (enum scope)found;
    return found >= 0;
}

bool rule_kind_of_name(const char *name, enum rule_kind *kind, struct error *error)
{
    int found = find_name(name, "kind of rule", kind_names, COUNT_OF(kind_names), error);
    *kind = found < 0 ? *kind : (enum rule_kind)found;
    return found >= 0;
}

bool packing_of_name(const char *name, enum packing *packing, struct error *error)
{
    int found = find_name(name, "packing", packing_names, COUNT_OF(packing_names), error);
    *packing = found < 0 ? *packing : (enum packing)found;
    return found >= 0;
}

bool role_set_tag(struct role *role, const char *tag, struct error *error)
{
    size_t size = strlen(tag);
    if (size == 0 || size > MAX_TAG_LENGTH) {
        return error_set(error, "the tag of a rule must have 1 to %d bytes", MAX_TAG_LENGTH);
    }
    memset(role->tag, 0, sizeof(role->tag));
    memcpy(role->tag, tag, size + 1);
    return true;
}

static bool same_role(const struct role *a, const struct role *b)
{
    return a->has_priority == b->has_priority && a->priority == b->priority &&
           strcmp(a->tag, b->tag) == 0;
}

static bool same_rule(const struct rule *a, const struct rule *b)
{
    return a->kind == b->kind && a->scope == b->scope && a->others == b->others &&
           a->required == b->required && a->delay_ms == b->delay_ms &&
           same_role(&a->role, &b->role) && same_role(&a->counted, &b->counted);
}

bool placement_picks_alike(const struct placement *a, const struct placement *b)
{
    bool alike = a->rule_count == b->rule_count && a->packing == b->packing &&
                 a->tier_count == b->tier_count &&
                 memcmp(a->tiers, b->tiers, a->tier_count * sizeof(*a->tiers)) == 0;
    for (size_t i = 0; alike && i < a->rule_count; i++) {
        alike = same_rule(&a->rules[i], &b->rules[i]);
    }
    return alike;
}

bool placement_add_rule(struct placement *placement, const struct rule *rule, struct error *error)
{
    for (size_t i = 0; i < placement->rule_count; i++) {
        if (same_rule(&placement->rules[i], rule)) {
            return true;
        }
    }
    if (placement->rule_count == MAX_RULES) {
        return error_set(error, "there may be up to %d rules, the queue's included", MAX_RULES);
    }
    placement->rules[placement->rule_count++] = *rule;
    return true;
}

bool placement_add_rung(struct placement *placement, const char *name, const char *delay,
                        struct error *error)
{
    int found = find_name(name, "rung", rung_names, COUNT_OF(rung_names), error);
    if (found < 0) {
        return false;
    }
    int scope = SCOPE_RACK + found;
    if (placement->widens[scope]) {
        return error_set(error, "the rung \"%s\" is given twice", rung_names[found]);
    }
    placement->widens[scope] = true;
    return duration_parse(delay, &placement->widen_after_ms[scope], error);
}

bool gang_terms_set_timeout(struct gang_terms *terms, const char *text, struct error *error)
{
    int64_t timeout_ms;
    if (!duration_parse(text, &timeout_ms, error)) {
        return false;
    }
    if (timeout_ms < MIN_GANG_TIMEOUT_MS || timeout_ms > MAX_GANG_TIMEOUT_MS) {
        return error_set(error, "a gang's timeout must be from 1s to 5m, since an RM takes back "
                                "a container that is not launched within 10m");
    }
    terms->timeout_ms = (int32_t)timeout_ms;
    return true;
}

bool placement_is_empty(const struct placement *placement)
{
    for (enum scope scope = SCOPE_HOST; scope <= SCOPE_ANYWHERE; scope++) {
        if (placement->widens[scope]) {
            return false;
        }
    }
    return placement->rule_count == 0 && placement->packing == PACKING_NONE &&
           placement->tier_count == 0 && placement->gang.size == 0;
}
