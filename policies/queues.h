/* The policy of each queue. */
#ifndef POLICIES_QUEUES_H
#define POLICIES_QUEUES_H

#include "policies/constraints/tiers.h"
#include "policies/split/policy.h"

struct queues;

struct queues *queues_create(void);
void queues_destroy(struct queues *queues);

/* Tiers come before the first queue: a policy whose placement lists none is given them all. */
bool queues_add_tier(struct queues *queues, const struct tier *tier, struct error *error);

/* Never NULL. They live as long as `queues`. */
const struct tiers *queues_tiers(const struct queues *queues);

/* A queue's path without "root.". The root's own is empty. */
const char *queues_below_root(const char *queue);

/* True if `queue` is `parent` or below it. A leaf may be given by the last part of its path alone,
 * as the Capacity Scheduler allows. */
bool queues_covers(const char *parent, const char *queue);

/* Fails if no queue can have that name. */
bool queues_check_name(const char *queue, struct error *error);

/* Copies both. Fails if the queue, with or without "root.", has a policy already, or if no
 * queue can have that name. */
bool queues_add(struct queues *queues, const char *queue, const struct policy *policy,
                struct error *error);

/* The policy of the exact name, with or without "root.", or else of its nearest parent, or else of
 * "*", or else locality-multicast with equal weights. It lives as long as `queues`. */
const struct policy *queues_find(const struct queues *queues, const char *queue);

/* Adds a policy that the queue's applications may choose by name, in any letter case. The queue has
 * been added. Fails if the name is taken, or if no application tag can hold it. */
bool queues_add_choice(struct queues *queues, const char *queue, const char *name,
                       const struct policy *policy, struct error *error);

/* A choice of the entry that queues_find takes. NULL if it has none of that name, or `name` is. */
const struct policy *queues_find_choice(const struct queues *queues, const char *queue,
                                        const char *name);

/* Replaces the policy of the queues that no entry covers. */
void queues_set_fallback(struct queues *queues, const struct policy *policy);

#endif
