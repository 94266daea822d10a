#include "tests/unit/placement_text.h"

#include <inttypes.h>

#include "tests/unit/check.h"

#define FORMAT(...) arena_format(check_arena(), __VA_ARGS__)

static const char *role_text(const struct role *role)
{
    if (role->has_priority) {
        return FORMAT("%" PRId32 "%s", role->priority, role->tag);
    }
    return role->tag[0] != '\0' ? role->tag : "*";
}

const char *placement_text(const struct placement *placement)
{
    const char *text = "";
    for (size_t i = 0; i < placement->rule_count; i++) {
        const struct rule *rule = &placement->rules[i];
        text = FORMAT("%s%s %s %" PRId32 " of %s for %s%s;", text, rule_kind_name(rule->kind),
                      scope_name(rule->scope), rule->others, role_text(&rule->counted),
                      role_text(&rule->role),
                      rule->required ? "" : FORMAT(" until %" PRId64, rule->delay_ms));
    }
    if (placement->packing != PACKING_NONE) {
        text = FORMAT("%s%s;", text, packing_name(placement->packing));
    }
    for (size_t i = 0; i < placement->tier_count; i++) {
        text = FORMAT("%stier %d;", text, placement->tiers[i]);
    }
    for (enum scope scope = SCOPE_HOST; scope <= SCOPE_ANYWHERE; scope++) {
        if (placement->widens[scope]) {
            text = FORMAT("%s%s at %" PRId64 ";", text, scope_name(scope),
                          placement->widen_after_ms[scope]);
        }
    }
    return text;
}
