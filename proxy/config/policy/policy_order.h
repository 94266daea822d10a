/* The order of sub-clusters that the fill policy takes, as a JSON list of their ids. */
#ifndef PROXY_CONFIG_POLICY_POLICY_ORDER_H
#define PROXY_CONFIG_POLICY_POLICY_ORDER_H

#include "policies/queues.h"
#include "proxy/config/document.h"
#include "proxy/config/policy/policy_scope.h"

/* Sets the ranks of `policy` from the member `key`. Fails with the document's error. */
bool policy_order_read(const struct document *document, const json_t *object, const char *key,
                       struct policy_scope scope, struct policy *policy);

/* The list in its plain spelling, as a new reference. */
json_t *policy_order_json(const struct policy *policy, const struct subcluster_names *names);

#endif
