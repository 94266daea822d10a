/* What every application knows of the federation. The core changes only the shortages. */
#ifndef PROXY_CORE_STEP_VIEW_H
#define PROXY_CORE_STEP_VIEW_H

#include "common/base/hash.h"
#include "common/yarn/seal.h"
#include "policies/inventory.h"
#include "policies/queues.h"
#include "policies/subclusters.h"
#include "policies/topology.h"
#include "proxy/core/step/shortages.h"

/* All in milliseconds. */
struct timing {
    int64_t allocate_budget;  /* how long allocate waits for the RMs */
    int64_t rm_timeout;       /* how long an RM may stay silent before it loses its asks */
    int64_t rebalance_after;  /* how long a share may go without a grant; 0 never moves one */
    int64_t am_expiry;        /* how long an RM lets an AM stay silent; 0 for Hadoop's default */
    int64_t container_expiry; /* how long it keeps a container that nobody launches; likewise */
};

struct view {
    /* The owner raises it after any change below. An application follows at its next step. */
    uint64_t generation;
    struct subcluster_names *subclusters;
    int home;
    subcluster_set members; /* those with a known address */
    subcluster_set active;  /* the members that take new asks */
    const struct queues *queues;
    const struct topology *topology;
    bool awaits_listings; /* unknown names may become known within moments of being wanted */
    struct timing timing;
    struct hash_key hash_key;    /* must not change while an application lives */
    string_array host_drains;    /* names and patterns */
    string_array draining_hosts; /* the known hosts that they match */

    /* Seals the unmanaged AMs' tokens, and is the same on every node. NULL until it is known. */
    const struct seal_key *seal_key;

    /* It changes between any two steps, and without a new generation. NULL counts as empty. */
    const struct inventory *inventory;

    struct shortages *shortages;
};

bool view_host_is_draining(const struct view *view, const char *host);

#endif
