/* Frees the applications that have ended, a large one over many turns of the loop, and gives their
 * memory back to the system. */
#ifndef PROXY_DAEMON_REMAINS_H
#define PROXY_DAEMON_REMAINS_H

#include <uv.h>

#include "proxy/core/application.h"

struct remains;

struct remains *remains_create(uv_loop_t *loop);

/* Takes over the application. */
void remains_add(struct remains *remains, struct application *application);

/* What those that are not freed yet still count against the budget. */
size_t remains_memory(const struct remains *remains);

/* Frees the applications at once, and itself as the loop runs on. */
void remains_destroy(struct remains *remains);

#endif
