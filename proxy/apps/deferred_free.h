/* Frees the applications that have ended, a large one over many turns of the loop, and gives their
 * memory back to the system. */
#ifndef PROXY_APPS_DEFERRED_FREE_H
#define PROXY_APPS_DEFERRED_FREE_H

#include <uv.h>

#include "proxy/core/application.h"

struct deferred_free;

struct deferred_free *deferred_free_create(uv_loop_t *loop);

/* Takes over the application. */
void deferred_free_add(struct deferred_free *deferred_free, struct application *application);

/* What those that are not freed yet still count against the budget. */
size_t deferred_free_memory(const struct deferred_free *deferred_free);

/* Frees the applications at once, and itself as the loop runs on. */
void deferred_free_destroy(struct deferred_free *deferred_free);

#endif
