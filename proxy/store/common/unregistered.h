/* Finds out whether a sub-cluster that is marked SC_UNREGISTERED has an active RM all the same. An
 * RM marks the record so as it steps down, even if its standby has taken over, and that one
 * corrects it only with its next heartbeat. Only an active RM has its scheduler port open. */
#ifndef PROXY_STORE_COMMON_UNREGISTERED_H
#define PROXY_STORE_COMMON_UNREGISTERED_H

#include "proxy/store/store.h"

struct unregistered;

/* `changed` comes from the loop, when unregistered_follow would give another result. */
struct unregistered *unregistered_create(uv_loop_t *loop, void (*changed)(void *context),
                                         void *context);

/* Takes the present members, and makes those active that are unregistered but answer. */
void unregistered_follow(struct unregistered *unregistered, struct store_member *members,
                         size_t count);

/* No port is tried unless it is held. */
void unregistered_hold(struct unregistered *unregistered, bool held);

/* The memory is freed as the loop runs on. */
void unregistered_destroy(struct unregistered *unregistered);

#endif
