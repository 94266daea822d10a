#include "policies/constraints/statements.h"

bool statements_read_tags(string_array tags, const struct tiers *tiers, struct placement *placement,
                          struct error *error)
{
    struct statement statement = {.placement = *placement};
    if (!tags_read(NULL, tags, NULL, tiers, &statement, error)) {
        return false;
    }
    *placement = statement.placement;
    return true;
}

bool statements_read_request(struct arena *arena, const struct scheduling_request *request,
                             const struct registered_constraints *registered,
                             struct application_id id, const struct tiers *tiers,
                             struct statement *statement, struct error *error)
{
    if (!tags_read(arena, request->tags, request, tiers, statement, error) ||
        !constraints_read(arena, request->constraint, registered, id, statement, error)) {
        return false;
    }
    return !statement->strict || statement->hosts.count + statement->racks.count > 0 ||
           error_set(error, TAG_PREFIX "strict needs a host or a rack to be strict about");
}
