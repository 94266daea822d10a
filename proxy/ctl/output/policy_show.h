/* Policies, their changes and their effect, for people. */
#ifndef PROXY_CTL_OUTPUT_POLICY_SHOW_H
#define PROXY_CTL_OUTPUT_POLICY_SHOW_H

#include "proxy/ctl/invocation.h"

/* A table of {QUEUE: POLICY}. */
void policy_show_queues(struct invocation *run, json_t *queues);

/* A table of the tiers, if there are any. */
void policy_show_tiers(struct invocation *run, const json_t *tiers);

/* The tiers as they were and as they are, if they differ. */
void policy_show_tier_changes(struct invocation *run, const json_t *before, const json_t *after);

/* A table of the Router's {QUEUE: routing}, unless that is NULL. */
void policy_show_router(struct invocation *run, json_t *router);

/* Each queue that the Router treats otherwise, as it was and as it is. */
void policy_show_router_changes(struct invocation *run, json_t *before, json_t *after);

/* What differs between two versions, as one text: the queues by name, the tiers and the Router. */
const char *policy_show_changed(struct invocation *run, const json_t *before, const json_t *after);

/* Each queue that differs, as it was and as it is. */
void policy_show_changes(struct invocation *run, json_t *before, json_t *after);

/* The answer of POST /v1/policies/preview. */
void policy_show_preview(struct invocation *run, const json_t *preview);

#endif
