/* The ledger's data: a key, its rows, and its share at each sub-cluster. demand.c keeps what the AM
 * wants, shares.c and rebalance.c where it belongs, and unsent_rows.c what each RM has been told.
 */
#ifndef PROXY_CORE_LEDGER_KEY_H
#define PROXY_CORE_LEDGER_KEY_H

#include <string.h>

#include "common/base/hash.h"
#include "policies/constraints/placement.h"
#include "policies/split/policy.h"
#include "proxy/core/ledger/ask_spec.h"
#include "proxy/core/step/dirty_records.h"

/* A host, a rack or ANY of one key. */
struct row {
    struct stored stored;
    UT_hash_handle hh; /* in its key, by the name in lower case */
    struct key *key;
    struct ask_spec *spec;
    struct location location;

    int32_t want;     /* the AM's last count, less the grants delivered since */
    int32_t reserved; /* the undelivered grants that count against it */
    bool relax_locality;
    bool changed; /* the RMs have not been queued for its latest count */

    subcluster_set sent;      /* the RMs that may hold a positive count */
    subcluster_set queued;    /* those whose next call may carry it */
    subcluster_set in_flight; /* those whose unanswered call carries it */

    char name[]; /* as the AM spelled it, and then in lower case */
};

enum { SENT_UNKNOWN = -1 };

/* One key at one sub-cluster. Its pending share is `local` and `weighted` together. */
struct share {
    int32_t local;    /* the part that follows hosts and racks */
    int32_t weighted; /* the part that follows the blend */
    int32_t extra;    /* what its RM is asked for beyond the share, while the key waits */
    int32_t summed;   /* what `pending` in its RM's unsent rows has of it */
    int64_t granted;  /* the grants that met the weighted part, since the last new split */

    int32_t sent;              /* the ANY count that the RM holds, or SENT_UNKNOWN */
    bool just_granted;         /* the reply being read has a grant for it */
    struct ask_spec *accepted; /* of the last positive ANY that the RM took, or NULL */

    int64_t waiting_since; /* its last progress at the RM, or NEVER */
    int32_t stalls;        /* in a row */
    int32_t stalled_room;  /* with no more room than this, the stall goes on */
    int64_t probe_at;      /* when to try again without more room */
};

struct key_id {
    int64_t allocation_request_id;
    int32_t priority;
    int32_t execution_type;
};

/* A placed key's part in a gang. */
struct gang_membership {
    struct gang_terms terms; /* its request's, until that gang has ended */
    bool is_alone;           /* the request is large enough to be that gang by itself */
    bool is_current;         /* it belongs to the gang whose turn it is */
    int32_t part;            /* how many of that gang's containers are to be its own */
};

/* How a placed key is being placed. */
struct placement_state {
    UT_hash_handle hh;    /* by `request_id`, which several may share */
    struct key *listed;   /* its key while it is in that table, and else NULL */
    struct bytes request; /* its SchedulingRequest with a count of 0, or empty for plain rows */
    int64_t request_id;   /* that request's id, which the key's need not be */
    int64_t asked_at;     /* since when it has needed something, or NEVER */
    int64_t picked_at;    /* when its picks were last made anew, or met */
    enum scope reach;     /* how far from its hosts and racks a container may be */
    bool picking;         /* the RMs are asked for hosts of our choice */
    bool stale;           /* the ledger's rows may not follow it */
    char *obstacle;       /* why it has fewer or worse picks than it needs, or NULL */
    struct gang_membership gang;
};

struct key {
    UT_hash_handle hh;
    struct key *prev, *next; /* among the idle keys */
    struct key_id id;
    struct demand *demand;
    struct placement_state *placed; /* only in the placed demand */
    struct row *any;                /* its record is the key's */
    struct row *rows;               /* hosts and racks */

    /* A key costs nothing at a sub-cluster where it has nothing, so these arrays have items only
     * for the members of their sets. Read them by key_share and key_sums. */
    struct share *shares;
    struct locality *sums; /* of the rows' need */
    subcluster_set with_shares;
    subcluster_set with_sums;

    int64_t located;          /* the need of all hosts and racks */
    int64_t unlocated;        /* the need of those that the topology lacks */
    int64_t on_relaxed_racks; /* the need of racks in which any host will do */

    subcluster_set open;    /* the RMs that get its host and rack rows */
    subcluster_set reached; /* those that have ever been asked */
    subcluster_set refused; /* those that refuse its present spec */
    subcluster_set stalled; /* those where its share made no progress */
    subcluster_set full;    /* those known to have no room for it, when it last needed any */
    subcluster_set unsure;  /* those where a grant may have crossed our row */

    int64_t probe_at; /* stands for that of the stalled shares that have been dropped */

    bool changed;         /* its shares may not add up to its need */
    bool awaits_listings; /* it has no shares until the first node listings are in */
    bool reworded;        /* its ANY has another spec or strictness than the RMs know */
    bool impossible;      /* no RM has taken it since all refused it, so the AM's calls fail */
    bool moved;           /* pending demand has left the place that the policy gave it */
};

/* A grant's reservation on the rows that it meets, from its arrival to its delivery. */
struct grant_reservation {
    struct key *key; /* NULL for none */
    struct row *host;
    struct row *rack;
    bool counted; /* in its share's `granted` */
};

/* Visits ANY, and then the hosts and racks. */
#define FOR_EACH_ROW(item, of)                                                                     \
    for (struct row *item = (of)->any; item != NULL;                                               \
         item = item == (of)->any ? (of)->rows : item->hh.next)

static inline struct key_id key_id_of(const struct ask *ask)
{
    return (struct key_id){ask->allocation_request_id, ask->priority, ask->execution_type};
}

static inline bool key_is_request(const struct key *key)
{
    return key->placed != NULL && key->placed->request.size > 0;
}

static inline int32_t row_need(const struct row *row)
{
    return row->want - row->reserved;
}

static inline bool row_name_is_any(const char *name)
{
    return strcmp(name, RESOURCE_ANY) == 0;
}

static inline bool row_is_any(const struct row *row)
{
    return row == row->key->any;
}

static inline bool row_is_rack(const struct row *row)
{
    return row->location.kind == LOCATION_RACK || row->name[0] == '/';
}

static inline int32_t share_pending(const struct share *share)
{
    return share->local + share->weighted;
}

/* The ANY count that its RM is to hold. */
static inline int32_t share_asked(const struct share *share)
{
    return share_pending(share) + share->extra;
}

/* The sub-clusters that its demand leaves, and enters only for want of others. */
static inline subcluster_set key_blocked(const struct key *key)
{
    return key->stalled | key->full;
}

extern const struct share key_no_share;
extern const struct locality key_no_sums;

/* Gives the key an empty share at those of `more` where it has none. All its shares may move. */
void key_add_shares(struct key *key, subcluster_set more);

/* Frees its shares at these sub-clusters. The others may move. */
void key_drop_shares(struct key *key, subcluster_set dropped);

/* Counts `containers` more of a host or rack row into the key's sums, or fewer if negative. */
void key_count_row(struct key *key, const struct row *row, int home, int64_t containers);

/* An empty one where the key has none. */
static inline const struct share *key_share(const struct key *key, int subcluster)
{
    return subcluster_in(subcluster, key->with_shares)
               ? &key->shares[subcluster_rank(subcluster, key->with_shares)]
               : &key_no_share;
}

/* A share to be changed, which is added if need be. The pointer holds until another is added. */
static inline struct share *key_own_share(struct key *key, int subcluster)
{
    if (!subcluster_in(subcluster, key->with_shares)) {
        key_add_shares(key, subcluster_bit(subcluster));
    }
    return &key->shares[subcluster_rank(subcluster, key->with_shares)];
}

static inline const struct locality *key_sums(const struct key *key, int subcluster)
{
    return subcluster_in(subcluster, key->with_sums)
               ? &key->sums[subcluster_rank(subcluster, key->with_sums)]
               : &key_no_sums;
}

#endif
