/* The names of queues, as people type them. What a store holds already is not held to these rules,
 * since Hadoop's tools write any name. */
#ifndef PROXY_CONFIG_POLICY_QUEUE_NAME_H
#define PROXY_CONFIG_POLICY_QUEUE_NAME_H

#include <jansson.h>

#include "common/base/arena.h"
#include "common/base/error.h"

/* The name without blanks around its parts, and with a leading "root" in lower case. */
const char *queue_name_plain(struct arena *arena, const char *typed);

/* Fails if the name is not plain, or if no queue can have it. */
bool queue_name_check(const char *name, struct error *error);

/* The key of the object `queues` that is this name, with or without "root.", or NULL. */
const char *queue_name_find(struct arena *arena, const json_t *queues, const char *name);

/* The key of the policy that the queue follows: its own, a parent's or "*". NULL if none. */
const char *queue_name_followed(struct arena *arena, const json_t *queues, const char *queue);

#endif
