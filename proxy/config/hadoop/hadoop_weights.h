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

/* How a Router picks a new application's home. Each stock class fixes that and a proxy's policy.
 * The first three go by weights. */
enum routing {
    ROUTING_LOCALITY,
    ROUTING_WEIGHTED_RANDOM,
    ROUTING_PRIORITY,
    ROUTING_HASH,
    ROUTING_UNIFORM_RANDOM,
    ROUTING_REJECT,
    ROUTING_CUSTOM,
};

/* A record's routing, for json_decref: {"policy": such as "locality", "weights"}. The weights are
 * null if the Router reads none, or if they are malformed. */
json_t *hadoop_weights_routing(struct arena *arena, const struct hadoop_record *record);

bool hadoop_weights_routes_by(const json_t *routing, enum routing policy);

/* From one object {QUEUE: routing} to an earlier one, as the `router` of an edit, for json_decref.
 * It leaves out what cannot be written back, such as a custom class. Either may be NULL. */
json_t *hadoop_weights_way_back(json_t *present, json_t *earlier);

/* Hadoop up to 3.4 lists weights as entries, and later ones as an object. Neither reads the other.
 */
enum hadoop_form { HADOOP_FORM_UNKNOWN, HADOOP_FORM_ENTRIES, HADOOP_FORM_OBJECT };

/* That of the weights that a Router reads in the record. */
enum hadoop_form hadoop_weights_form(struct arena *arena, const struct hadoop_record *record);

/* That of a version such as "3.4.1". It is unknown for NULL. */
bool hadoop_weights_form_of_version(const char *version, enum hadoop_form *form,
                                    struct error *error);

/* Gives a record another routing. With weights, a policy that reads none becomes "locality". A
 * record that had no weights gets them in `form`, and equal ones for the proxies over `members`. If
 * it fails, the record is as it was. */
bool hadoop_weights_set_routing(struct arena *arena, struct hadoop_record *record,
                                const json_t *routing, const struct subcluster_names *members,
                                enum hadoop_form form, struct error *error);

/* For the formats that hold numbers as text. A message names the cause, but no place. */

/* Adds a member to the object `weights`. Refuses an id that is there in any letter case. */
bool hadoop_weights_add(json_t *weights, const char *id, const char *weight, struct error *error);
/* Refuses weights that are empty or all zero. */
bool hadoop_weights_check(json_t *weights, struct error *error);
bool hadoop_weights_alpha(const char *text, double *alpha, struct error *error);
/* The locality-multicast policy of checked weights, for json_decref. It shares `weights`. */
json_t *hadoop_weights_policy(json_t *weights, double alpha);

#endif
