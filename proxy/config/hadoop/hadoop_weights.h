/* Hadoop's policy records, a manager class with WeightedPolicyInfo JSON, to and from the policy of
 * one queue as our policy file spells it: {"policy": ..., "weights": {...}, "alpha": ...}. */
#ifndef PROXY_CONFIG_HADOOP_HADOOP_WEIGHTS_H
#define PROXY_CONFIG_HADOOP_HADOOP_WEIGHTS_H

#include <jansson.h>

#include "common/base/arena.h"
#include "policies/split/policy.h"
#include "proxy/config/document.h"

#define PACKAGE_OF_MANAGERS "org.apache.hadoop.yarn.server.federation.policies.manager."

struct hadoop_record {
    const char *manager; /* the class, with its package */
    struct bytes params; /* the JSON of Hadoop 3.4 or of later releases; may be empty */
};

/* The policy of a stock manager class. Any other class is refused. */
bool hadoop_weights_kind_of_manager(const char *manager, enum policy_kind *kind,
                                    struct error *error);

/* The policy, for json_decref. As in Hadoop, only locality-multicast reads the params, and needs
 * weights there. Their sub-clusters need not exist. Fails with NULL, and a message that starts with
 * `origin`. */
json_t *hadoop_weights_to_policy(const struct hadoop_record *record, const char *origin,
                                 struct error *error);

/* The same for parsed params, as locality-multicast. */
json_t *hadoop_weights_read(const struct document *params);

/* What a Router follows if neither the store nor its yarn-site.xml names a class. */
#define DEFAULT_MANAGER PACKAGE_OF_MANAGERS "UniformBroadcastPolicyManager"

/* `old` with as much of a valid policy as it can hold while a Router treats it as before. That may
 * be nothing. Weights keep the form that `old` has, and a policy without any gives each of
 * `members` an equal one. Fill's order becomes equal weights. The result borrows from `old` and
 * `arena`. */
struct hadoop_record hadoop_weights_with_policy(struct arena *arena,
                                                const struct hadoop_record *old,
                                                const json_t *policy,
                                                const struct subcluster_names *members);

/* True if a Router would give new applications the same homes by either. */
bool hadoop_weights_route_alike(struct arena *arena, const struct hadoop_record *a,
                                const struct hadoop_record *b);

/* For the formats that hold numbers as text. A message names the cause, but no place. */

/* Adds a member to the object `weights`. Refuses an id that is there in any letter case. */
bool hadoop_weights_add(json_t *weights, const char *id, const char *weight, struct error *error);
/* Refuses weights that are empty or all zero. */
bool hadoop_weights_check(json_t *weights, struct error *error);
bool hadoop_weights_alpha(const char *text, double *alpha, struct error *error);
/* The locality-multicast policy of checked weights, for json_decref. It shares `weights`. */
json_t *hadoop_weights_policy(json_t *weights, double alpha);

#endif
