/* Reads what a job says about placement, in tags and in YARN's PlacementConstraint. Each function
 * adds to what is there, and fails with a message for the job's author. */
#ifndef POLICIES_CONSTRAINTS_STATEMENTS_H
#define POLICIES_CONSTRAINTS_STATEMENTS_H

#include "common/base/error.h"
#include "common/yarn/constraint.h"
#include "common/yarn/master.h"
#include "policies/constraints/tiers.h"

#define TAG_PREFIX "amrmproxy:"

/* What a SchedulingRequest says. Its texts are in the arena, or borrowed from the request. */
struct statement {
    struct placement placement; /* start it as the application's */
    string_array tags;          /* its allocation tags, without ours */
    struct gang_terms gang;     /* its own, and not the application's */
    const char *label;          /* or NULL */
    string_array hosts;
    string_array racks;
    size_t registered_size; /* of the register call's constraints that bind it */
    bool strict;            /* only the hosts and racks will do */
    bool cancel;            /* it cancels every request that has its id */
};

/* The size holds for one constraint, and for all those of a register call together. */
enum { MAX_CONSTRAINT_DEPTH = 8, MAX_CONSTRAINT_SIZE = 64 * 1024 };

/* Those of a register call are read again for each request that they bind. */
enum { MAX_BINDING_SIZE = 2 * 1024 };

/* A register call's constraints. A zeroed struct has none. */
struct registered_constraints {
    ARRAY(struct tagged_constraint) entries; /* in the order of their first tags */
    const char *fault;                       /* for which every request is rejected, or NULL */
};

/* An application's tags. Start `placement` as its queue's. */
bool statements_read_tags(string_array tags, const struct tiers *tiers, struct placement *placement,
                          struct error *error);

/* A request's tags and its constraint, and those of the register call's placement_constraints that
 * are for its tags. Its rules bind this request alone, whatever their `role`. */
bool statements_read_request(struct arena *arena, const struct scheduling_request *request,
                             const struct registered_constraints *registered,
                             struct application_id id, const struct tiers *tiers,
                             struct statement *statement, struct error *error);

/* tags.c */
enum { MAX_OWN_TAG_LENGTH = 400, MAX_PLAIN_TAGS = 64 };

/* Adds to `statement` what the tags say. `request` is the one that has them, or NULL for an
 * application's, which need no arena. The message of a failure quotes the tag. */
bool tags_read(struct arena *arena, string_array tags, const struct scheduling_request *request,
               const struct tiers *tiers, struct statement *statement, struct error *error);

/* True if one of a request's tags is the one that cancels. */
bool tags_cancel(string_array tags);

/* constraints.c */

/* The result is wholly in `arena`. */
struct registered_constraints constraints_register(struct arena *arena, bytes_array encoded);

/* Adds to `statement` a request's own constraint, which may be empty, and each of `registered`
 * whose tags are all among the statement's. The label is put in `arena`. */
bool constraints_read(struct arena *arena, struct bytes constraint,
                      const struct registered_constraints *registered, struct application_id id,
                      struct statement *statement, struct error *error);

#endif
