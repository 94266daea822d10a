/* What the AM wants, for the keys that are steered. The ledger's rows for such a key are not the
 * AM's: steering.c writes them from these. A key is steered if it is a SchedulingRequest, or if the
 * application has any placement at all. */
#ifndef PROXY_CORE_WISHES_H
#define PROXY_CORE_WISHES_H

#include "policies/statements.h"
#include "proxy/core/state.h"

void wishes_free(struct wishes *wishes);

/* Works out the application's placement from its queue's and its tags. Returns true if keys that
 * were not steered now have to be, by wishes_take_over. */
bool wishes_follow_policy(struct application *application, const struct turn *turn);
void wishes_take_over(struct application *application);

/* A new placement waits while the application has more rows than one step can take over. True once
 * it has fewer, and the policy is to be followed again. */
bool wishes_may_take_over(const struct application *application);

/* The demand that holds, or would hold, the AM's rows of this key. */
struct demand *wishes_demand_for(struct application *application, const struct ask *ask);

/* False for a request that only cancels, or that gives an open one a count that is no higher. */
bool wishes_would_grow(const struct application *application, const struct turn *turn,
                       const struct scheduling_request *request);

/* Takes a SchedulingRequest, or posts its rejection. No grant may hold a key. */
void wishes_take_request(struct application *application, const struct turn *turn,
                         const struct scheduling_request *request);

/* Gives up what a SchedulingRequest's key still needs, and posts its rejection. */
void wishes_reject_key(struct application *application, const struct turn *turn, struct key *key,
                       const char *reason);

/* Counts a refusal of any ask, and keeps its sentence for operators. */
void wishes_note_refusal(struct application *application, const struct turn *turn,
                         const char *text);

/* The request's ANY row, without what its tags and constraint say. It borrows. */
struct ask wishes_ask_of_request(const struct scheduling_request *request);

/* All that is said about a steered key's placement. `request` gets its SchedulingRequest, if any.
 */
bool wishes_statement(struct application *application, const struct key *key, struct arena *arena,
                      struct scheduling_request *request, struct statement *statement,
                      struct error *error);

/* Notes the keys that have changed as stale, and drops what is no longer wanted, in the ledger too.
 */
void wishes_settle(struct application *application);

#endif
