#include "policies/placement.h"

const char *scope_name(enum scope scope)
{
    static const char *const names[] = {
        [SCOPE_HOST] = "host",
        [SCOPE_RACK] = "rack",
        [SCOPE_SUBCLUSTER] = "subcluster",
        [SCOPE_ANYWHERE] = "anywhere",
    };
    return names[scope];
}

bool placement_is_empty(const struct placement *placement)
{
    for (enum scope scope = SCOPE_HOST; scope <= SCOPE_ANYWHERE; scope++) {
        if (placement->widens[scope]) {
            return false;
        }
    }
    return placement->rule_count == 0 && placement->packing == PACKING_NONE &&
           placement->tier_count == 0;
}
