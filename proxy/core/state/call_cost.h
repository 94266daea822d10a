/* What a call would add to an application, summed over its slices before any is applied. */
#ifndef PROXY_CORE_STATE_CALL_COST_H
#define PROXY_CORE_STATE_CALL_COST_H

#include "proxy/core/ledger/ask_targets.h"
#include "proxy/core/ledger/demand.h"

/* A zeroed one is ready. */
struct call_cost {
    size_t rows;
    size_t bytes;
    size_t memory; /* of the budget, for all of these but the containers */
    size_t blacklisted;
    size_t passthrough_bytes;
    size_t containers;          /* that an adopted attempt names, and that are not known */
    struct new_key *new_keys;   /* those whose ANY is counted */
    struct key_id last_located; /* the key of the last new host or rack */
    struct ask_spec *last_spec;
    size_t spec_bytes; /* of that one */
    struct arena arena;
};

/* Adds what applying `ask`, whose count is positive, would add to the demand. A new key comes with
 * an ANY row, whether or not the call states one. */
void call_cost_add_ask(struct call_cost *cost, const struct demand *demand,
                       const struct ask_targets *targets, const struct ask *ask);

/* Adds the most that a new SchedulingRequest could. `any` is its ANY row. */
void call_cost_add_request(struct call_cost *cost, const struct ask_targets *targets,
                           const struct scheduling_request *request, const struct ask *any);

/* Leaves it zeroed. */
void call_cost_free(struct call_cost *cost);

#endif
