/* The federation's nodes, as the RMs last listed them. */
#ifndef POLICIES_INVENTORY_H
#define POLICIES_INVENTORY_H

#include "common/base/hash.h"
#include "common/yarn/master.h"
#include "policies/subclusters.h"

/* One host. Several NodeManagers on it count as one. */
struct machine {
    const char *host;
    const char *rack;
    int subcluster;
    bool running;
    enum node_state state; /* of its liveliest NodeManager */
    struct resource capability;
    struct resource used;
    int32_t containers;
    const char *label; /* its partition, or "" */
};

/* Wherever it is only read, NULL counts as empty. */
struct inventory;

struct inventory *inventory_create(const struct hash_key *key);
void inventory_destroy(struct inventory *inventory);

/* Replaces what is known of a sub-cluster with a copy of its listing, and makes it current and
 * fresh. Returns true if its nodes now have other labels than before. */
bool inventory_put(struct inventory *inventory, int subcluster, node_report_array nodes);

/* The sub-cluster's listing will do to wait by, but no longer to place anything new. */
void inventory_age(struct inventory *inventory, int subcluster);

/* The sub-cluster's listing is too old for either. It stays readable. */
void inventory_expire(struct inventory *inventory, int subcluster);

/* Frees the sub-cluster's listing. Only its labels are remembered. */
void inventory_forget(struct inventory *inventory, int subcluster);

subcluster_set inventory_current(const struct inventory *inventory);

/* Rises with each listing, and is never 0. */
uint64_t inventory_edition(const struct inventory *inventory);

/* That which came with the sub-cluster's listing. */
uint64_t inventory_edition_of(const struct inventory *inventory, int subcluster);

/* The current listings that have aged. Unless `edition` is 0, those that came after it are left
 * out. */
subcluster_set inventory_aged(const struct inventory *inventory, uint64_t edition);

/* A sub-cluster's hosts in the order of their names. They hold until its listing is replaced or
 * forgotten. */
const struct machine *inventory_machines(const struct inventory *inventory, int subcluster,
                                         size_t *count);

/* By name in any letter case, or NULL. A host that has moved is found where it runs. */
const struct machine *inventory_find(const struct inventory *inventory, const char *host);

/* The sub-clusters whose last listing had a node in that partition. */
subcluster_set inventory_with_label(const struct inventory *inventory, const char *label);

/* True if any last listing had a node with a label. */
bool inventory_has_labels(const struct inventory *inventory);

#endif
