/* Turns YARN's PlacementConstraint into rules and a label. What has no exact equal among them
 * fails, with the reason. docs/placement.md has the table. */
#ifndef POLICIES_CONSTRAINTS_CONSTRAINTS_H
#define POLICIES_CONSTRAINTS_CONSTRAINTS_H

#include "common/yarn/constraint.h"
#include "policies/constraints/statement.h"

/* The size holds for one constraint, and for all those of a register call together. */
enum { MAX_CONSTRAINT_DEPTH = 8, MAX_CONSTRAINT_SIZE = 64 * 1024 };

/* Those of a register call are read again for each request that they bind. */
enum { MAX_BINDING_SIZE = 2 * 1024 };

/* A register call's constraints. A zeroed struct has none. */
struct registered_constraints {
    ARRAY(struct tagged_constraint) entries; /* in the order of their first tags */
    const char *fault;                       /* for which every request is rejected, or NULL */
};

/* The result is wholly in `arena`. */
struct registered_constraints constraints_register(struct arena *arena, bytes_array encoded);

/* Adds to `statement` a request's own constraint, which may be empty, and each of `registered`
 * whose tags are all among the statement's. The label is put in `arena`. */
bool constraints_read(struct arena *arena, struct bytes constraint,
                      const struct registered_constraints *registered, struct application_id id,
                      struct statement *statement, struct error *error);

#endif
