/* The node's last minutes, sampled while applications run. An idle node has no timer. */
#ifndef PROXY_ADMIN_ACTIVITY_H
#define PROXY_ADMIN_ACTIVITY_H

#include "proxy/admin/node.h"

struct activity;

/* `node` outlives it. */
struct activity *activity_create(const struct node *node);

/* Starts sampling, which ends by itself with the first sample that has no application. */
void activity_wake(struct activity *activity);

/* A new reference. */
json_t *activity_json(struct activity *activity);

/* Its memory is freed as the loop runs on. */
void activity_destroy(struct activity *activity);

#endif
