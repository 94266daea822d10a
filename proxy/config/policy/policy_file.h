/* The JSON file that gives each queue its policy. docs/policies.md describes it. */
#ifndef PROXY_CONFIG_POLICY_POLICY_FILE_H
#define PROXY_CONFIG_POLICY_POLICY_FILE_H

#include <jansson.h>

#include "common/base/bytes.h"
#include "policies/queues.h"
#include "policies/subclusters.h"
#include "proxy/config/document.h"

enum { POLICY_FILE_MAX_SIZE = 4 * 1024 * 1024 };

/* The JSON has keys, policies and sub-clusters in their plain spelling, however they were typed. */
struct policy_file {
    struct queues *queues;
    json_t *queues_json;
    json_t *tiers_json; /* NULL if it has no such key */
    json_t *drains;     /* each with all three keys */
};

/* Fills `out`, for policy_file_free. Fails with `out` empty, and a message that names `origin`, the
 * line and the cause. */
bool policy_file_read(struct bytes text, const char *origin, struct policy_scope scope,
                      struct policy_file *out, struct error *error);

/* The same, to check an edit on its way to a daemon, so any sub-cluster may be named. Without
 * "tiers" it will keep the daemon's, so its placements may name any. */
bool policy_file_read_edit(struct bytes text, const char *origin, struct policy_file *out,
                           struct error *error);

/* The same from the values of "queues" and of "tiers", which may be NULL. The message names the
 * queue. */
bool policy_file_of_queues(json_t *queues, json_t *tiers, struct policy_scope scope,
                           struct policy_file *out, struct error *error);

/* The same for a store's queues, which may weigh sub-clusters that are not members. It adds those
 * to `names` and `known`, also when it fails. */
bool policy_file_of_stored(struct subcluster_names *names, subcluster_set *known, json_t *queues,
                           json_t *tiers, struct policy_file *out, struct error *error);

/* One item of a placement's "rules", wherever it stands. Gives it in its plain spelling, as a new
 * reference. Fails with NULL. */
json_t *policy_file_read_rule(json_t *rule, struct error *error);

/* Sets the ranks of `policy` from the member `key`, which lists the sub-clusters in the order that
 * the fill policy takes them. Fails with the document's error. */
bool policy_file_read_order(const struct document *document, const json_t *object, const char *key,
                            struct policy_scope scope, struct policy *policy);

/* Compares two values of "tiers". NULL counts as an empty list. */
bool policy_file_same_tiers(const json_t *a, const json_t *b);

void policy_file_free(struct policy_file *file);

/* The same, but leaves its policies to the caller. NULL if it was empty. */
struct queues *policy_file_take_queues(struct policy_file *file);

/* A copy of all that policies are checked against, so that a worker can read them while the loop
 * goes on. */
struct policy_basis {
    struct subcluster_names names; /* with the same numbers as the original */
    subcluster_set known;
    json_t *tiers;        /* the present ones, or NULL */
    char *default_policy; /* a queue's JSON object, or NULL */
};

/* For policy_basis_free. */
struct policy_basis policy_basis_copy(struct policy_scope scope, json_t *tiers,
                                      const char *default_policy);

static inline struct policy_scope policy_basis_scope(const struct policy_basis *basis)
{
    return (struct policy_scope){&basis->names, basis->known};
}

/* Gives `default_policy`, which may be NULL, to the queues that `queues` leaves out. The
 * sub-clusters that it weighs get a number in `names`. */
bool policy_basis_set_default(struct subcluster_names *names, const char *default_policy,
                              struct queues *queues, struct error *error);

void policy_basis_free(struct policy_basis *basis);

#endif
