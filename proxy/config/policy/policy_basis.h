/* A copy of all that policies are checked against, so that a worker can read them while the loop
 * goes on. */
#ifndef PROXY_CONFIG_POLICY_POLICY_BASIS_H
#define PROXY_CONFIG_POLICY_POLICY_BASIS_H

#include "proxy/config/policy/policy_file.h"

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
