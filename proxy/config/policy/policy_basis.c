#include "proxy/config/policy/policy_basis.h"

#include <stdlib.h>

#include "common/base/alloc.h"

struct policy_basis policy_basis_copy(struct policy_scope scope, json_t *tiers,
                                      const char *default_policy)
{
    struct policy_basis basis = {
        .names.count = scope.names->count,
        .known = scope.known,
        .tiers = json_incref(tiers),
        .default_policy = default_policy != NULL ? alloc_string(default_policy) : NULL,
    };
    for (int s = 0; s < scope.names->count; s++) {
        basis.names.names[s] = alloc_string(scope.names->names[s]);
    }
    return basis;
}

bool policy_basis_set_default(struct subcluster_names *names, const char *default_policy,
                              struct queues *queues, struct error *error)
{
    json_t *star = json_pack("{so?}", "*", json_loads(default_policy ?: "{}", 0, NULL));
    struct policy_file fallback = {0};
    subcluster_set known = 0;
    bool ok = policy_file_of_stored(names, &known, star, NULL, &fallback, error);
    if (ok) {
        queues_set_fallback(queues, queues_find(fallback.queues, "*"));
    }
    policy_file_free(&fallback);
    json_decref(star);
    return ok || error_prefix(error, "the default policy in Hadoop's files");
}

void policy_basis_free(struct policy_basis *basis)
{
    subcluster_names_free(&basis->names);
    json_decref(basis->tiers);
    free(basis->default_policy);
}
