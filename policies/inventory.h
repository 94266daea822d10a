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
    struct resource capability;
    struct resource used;
    int32_t containers;
    const char *label; /* its partition, or "" */
};

struct inventory;

struct inventory *inventory_create(const struct hash_key *key);
void inventory_destroy(struct inventory *inventory);

/* Replaces what is known of a sub-cluster with a copy of its listing, and makes it current. */
void inventory_put(struct inventory *inventory, int subcluster, node_report_array nodes);

/* The sub-cluster's listing is too old to place by. It stays readable. */
void inventory_expire(struct inventory *inventory, int subcluster);

subcluster_set inventory_current(const struct inventory *inventory);

/* Rises with every listing. */
uint64_t inventory_generation(const struct inventory *inventory);

/* A sub-cluster's hosts in the order of their names. They hold until its next listing. */
const struct machine *inventory_machines(const struct inventory *inventory, int subcluster,
                                         size_t *count);

/* By name in any letter case, or NULL. */
const struct machine *inventory_find(const struct inventory *inventory, const char *host);

#endif
