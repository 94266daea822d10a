/* The policy of each queue. */
#ifndef POLICIES_QUEUES_H
#define POLICIES_QUEUES_H

#include "policies/policy.h"

struct queues;

struct queues *queues_create(void);
void queues_destroy(struct queues *queues);

/* Copies both. Fails if the queue, with or without "root.", has a policy already, or if no
 * queue can have that name. */
bool queues_add(struct queues *queues, const char *queue, const struct policy *policy,
                struct error *error);

/* The policy of the exact name, with or without "root.", or else of its nearest parent, or else of
 * "*", or else locality-multicast with equal weights. It lives as long as `queues`. */
const struct policy *queues_find(const struct queues *queues, const char *queue);

#endif
