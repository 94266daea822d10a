/* What one application knows of where its asks can go. */
#ifndef PROXY_CORE_LEDGER_ASK_TARGETS_H
#define PROXY_CORE_LEDGER_ASK_TARGETS_H

#include "proxy/core/ledger/key.h"
#include "proxy/core/step/view.h"

/* How many containers of one size fit on a sub-cluster's nodes, by its listing. */
struct listed_room {
    struct ask_size size;
    int32_t containers;
};

enum { LISTED_ROOMS = 4 };

/* What one RM has told the application about itself. */
struct target_rm {
    struct resource *maximum;  /* NULL until it has registered there */
    struct resource *headroom; /* NULL until the RM has answered an allocate */
    double assigned_mb;        /* what an ordered policy has sent there since that answer */
    int64_t tried_at;      /* when its headroom last changed, or an extra ask began to test it */
    int64_t polled_at;     /* when the last answered allocate was sent */
    int64_t granted_at;    /* when its last grant came, or 0 */
    int64_t first_miss_at; /* of a run of picks that had room there but got no grant, or 0 */
    int64_t last_miss_at;
    struct key_id granted_key; /* what that grant was for */

    /* By its client port. Until `free_until`, that is the room of the whole sub-cluster. */
    int64_t free_mb;
    int64_t free_until;

    uint64_t listing; /* the edition that `listed` was counted in */
    int listed_count;
    struct listed_room listed[LISTED_ROOMS];
};

/* What the rest of the application tells its ledger. */
struct ask_context {
    int64_t now;
    const int32_t *containers;  /* how many the application has, by sub-cluster */
    subcluster_set blacklisted; /* those where it seems to have no host left to use */
    bool has_blacklist;
    bool lacks_memory; /* it has used up its part of the budget */
};

/* The default node label of the application's queue at home. It is not stored. */
struct queue_label {
    char *name;       /* "" if the queue has none, and NULL unless home has told */
    bool is_answered; /* home has told, or will not */
    int64_t ask_at;   /* when to ask again */
};

struct ask_targets {
    struct ask_context context;
    const struct view *view;
    const struct policy *policy;
    char *label;                     /* the application's, or NULL */
    struct queue_label queue_label;  /* for placed keys, if the application has none */
    bool has_labels;                 /* some key has had one */
    uint64_t salt;                   /* of the rounding offsets */
    uint64_t tenant;                 /* a hash of its user and queue */
    subcluster_set asked;            /* those that have ever had a share */
    subcluster_set allowed;          /* by the policy, whether or not they are active just now */
    subcluster_set usable;           /* allowed and active */
    subcluster_set up;               /* usable, and answering as far as we know */
    subcluster_set down;             /* those that do not answer, usable or not */
    subcluster_set with_headroom;    /* those whose headroom means something */
    subcluster_set understated;      /* those that have granted more than their room showed */
    subcluster_set without_cores;    /* those that schedule by memory alone */
    subcluster_set with_cores;       /* those that are known to schedule by cores too */
    subcluster_set maximum_outdated; /* those that have gained a node beyond their known maximum */
    struct target_rm *rms;           /* by sub-cluster */
    struct blend blend; /* the last one worked out; `over` is empty if it is out of date */
};

void ask_targets_note_maximum(struct ask_targets *targets, int subcluster,
                              const struct resource *maximum);

/* An RM's maximum follows its largest node, up to a limit that no reply tells. Returns true if the
 * sub-cluster is `maximum_outdated` from this node on. */
bool ask_targets_note_node(struct ask_targets *targets, int subcluster,
                           const struct resource *capability);

/* The Capacity Scheduler reports no headroom until it has tried to place something, so a zero
 * counts only from an RM that has granted or reported more. */
void ask_targets_note_headroom(struct ask_targets *targets, int subcluster,
                               const struct resource *headroom, bool granted);

/* Takes the headroom in the reply to a call of that time. Returns true
 * if there is more room than before. */
bool ask_targets_note_reply(struct ask_targets *targets, int subcluster,
                            const struct allocate_response *reply, int64_t sent_at);

/* Takes the free memory that the client port shows. Up to `until`, it is that of the whole
 * sub-cluster, and not only of the queue's guaranteed share. */
void ask_targets_note_free(struct ask_targets *targets, int subcluster, int64_t free_mb,
                           int64_t until);

/* An RM that has restarted reports no headroom again, until it has tried to place something.
 * Without a registration, a headroom of several cores shows that they count. */
void ask_targets_note_registration(struct ask_targets *targets, int subcluster, bool ignores_cores);

/* The members of `among` whose maximum is known. */
subcluster_set ask_targets_known(const struct ask_targets *targets, subcluster_set among);

/* The members of `among` whose maximum holds `size`, or is not known. */
subcluster_set ask_targets_holding(const struct ask_targets *targets, subcluster_set among,
                                   const struct resource *size);

/* The same, or if there are none, the outgrown members: it is for their RMs to refuse the size. */
subcluster_set ask_targets_worth_asking(const struct ask_targets *targets, subcluster_set among,
                                        const struct resource *size);

/* The key's node label, or else the application's, or else for a placed key the queue's; "" for the
 * default partition. */
const char *ask_targets_label(const struct ask_targets *targets, const struct key *key);

/* True if the queue's label could decide which hosts are picked. */
bool ask_targets_needs_queue_label(const struct ask_targets *targets);

/* Why no host can be picked until home has answered, or NULL. */
const char *ask_targets_label_obstacle(const struct ask_targets *targets);

/* The members of `among` that have the key's partition. If none that the policy allows is known to
 * have it, that is all of them, so that the RMs themselves say what is wrong. */
subcluster_set ask_targets_with_partition(const struct ask_targets *targets, subcluster_set among,
                                          const struct key *key);

/* Where the key's demand may wait now. */
subcluster_set ask_targets_eligible(const struct ask_targets *targets, const struct key *key);

/* The blend over a set that is not empty. It holds until the next call. */
const struct blend *ask_targets_blend(struct ask_targets *targets, subcluster_set over);

double ask_targets_offset(const struct ask_targets *targets, const struct key *key);

#endif
