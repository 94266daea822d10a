/* What the AM wants, for the keys that are placed. The ledger's rows for such a key are not the
 * AM's: placement_planner.c writes them from these. A key is placed if it is a SchedulingRequest,
 * or if the application has any placement at all. */
#ifndef PROXY_CORE_PLACEMENT_PLACED_DEMAND_H
#define PROXY_CORE_PLACEMENT_PLACED_DEMAND_H

#include "policies/constraints/statements.h"
#include "proxy/core/state/state.h"

void placed_demand_free(struct placed_demand *placed);

/* Works out the application's placement from its queue's and its tags. Returns true if keys that
 * were not placed now have to be, by placed_demand_take_over. */
bool placed_demand_follow_policy(struct application *application, const struct step *step);
void placed_demand_take_over(struct application *application);

/* A new placement waits while the application has more rows than one step can take over. True once
 * it has fewer, and the policy is to be followed again. */
bool placed_demand_may_take_over(const struct application *application);

/* The demand that holds, or would hold, the AM's rows of this key. */
struct demand *placed_demand_or_ledgers(struct application *application, const struct ask *ask);

/* False for a request that only cancels, or that gives an open one a count that is no higher. */
bool placed_demand_would_grow(const struct application *application, const struct step *step,
                              const struct scheduling_request *request);

/* Takes a SchedulingRequest, or posts its rejection. No grant may be reserved meanwhile. */
void placed_demand_take_request(struct application *application, const struct step *step,
                                const struct scheduling_request *request);

/* Gives up what a SchedulingRequest's key still needs, and posts its rejection. */
void placed_demand_reject_key(struct application *application, const struct step *step,
                              struct key *key, const char *reason);

/* Counts a refusal of any ask, and keeps its sentence for operators. */
void placed_demand_note_refusal(struct application *application, const struct step *step,
                                enum refusal_kind kind, const char *text);

/* The request's ANY row, without what its tags and constraint say. It borrows. */
struct ask placed_demand_ask_of_request(const struct scheduling_request *request);

/* All that is said about a placed key's placement. `request` gets its SchedulingRequest, if any.
 */
bool placed_demand_statement(struct application *application, const struct key *key,
                             struct arena *arena, struct scheduling_request *request,
                             struct statement *statement, struct error *error);

/* Notes the keys that have changed as stale, and drops what is no longer wanted, in the ledger too.
 */
void placed_demand_reconcile(struct application *application);

#endif
