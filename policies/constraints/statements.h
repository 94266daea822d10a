/* Reads what a job says about placement, in tags and in YARN's PlacementConstraint. Each function
 * adds to what is there, and fails with a message for the job's author. */
#ifndef POLICIES_CONSTRAINTS_STATEMENTS_H
#define POLICIES_CONSTRAINTS_STATEMENTS_H

#include "common/base/error.h"
#include "policies/constraints/constraints.h"

/* An application's tags. Start `placement` as its queue's. */
bool statements_read_tags(string_array tags, const struct tiers *tiers, struct placement *placement,
                          struct error *error);

/* A request's tags and its constraint, and those of the register call's placement_constraints that
 * are for its tags. Its rules bind this request alone, whatever their `role`. */
bool statements_read_request(struct arena *arena, const struct scheduling_request *request,
                             const struct registered_constraints *registered,
                             struct application_id id, const struct tiers *tiers,
                             struct statement *statement, struct error *error);

#endif
