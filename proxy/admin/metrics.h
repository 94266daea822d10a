/* The node's figures in Prometheus's text format. docs/metrics.md lists them. */
#ifndef PROXY_ADMIN_METRICS_H
#define PROXY_ADMIN_METRICS_H

#include "proxy/admin/node.h"

#define METRICS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

struct bytes metrics_text(const struct node *node, struct arena *arena);

#endif
