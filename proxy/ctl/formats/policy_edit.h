/* Edits of an object {QUEUE: POLICY}. A queue is the same with or without "root.", and keys that
 * are not edited stay. */
#ifndef PROXY_CTL_FORMATS_POLICY_EDIT_H
#define PROXY_CTL_FORMATS_POLICY_EDIT_H

#include "proxy/ctl/invocation.h"

/* The key under which `queues` has the queue, or NULL. It lives as long as the run. */
const char *policy_edit_find(struct invocation *run, const json_t *queues, const char *queue);

/* The key of the policy that the queue follows: its own, a parent's or "*". NULL if none. */
const char *policy_edit_followed(struct invocation *run, const json_t *queues, const char *queue);

/* Takes over `policy`. Refuses a queue that is there, and a name that no queue can have. */
bool policy_edit_add(struct invocation *run, json_t *queues, const char *queue, json_t *policy);

/* Writes the keys of each policy in `changes` over those of the same queue in `queues`. */
void policy_edit_merge(struct invocation *run, json_t *queues, json_t *changes);

#endif
