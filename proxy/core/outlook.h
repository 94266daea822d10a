/* What one application knows of where its asks can go. */
#ifndef PROXY_CORE_OUTLOOK_H
#define PROXY_CORE_OUTLOOK_H

#include "proxy/core/key.h"
#include "proxy/core/view.h"

/* What one RM has told the application about itself. */
struct prospect {
    struct resource *maximum;  /* NULL until it has registered there */
    struct resource *headroom; /* NULL until the RM has answered an allocate */
    double poured_mb;          /* what an ordered policy has sent there since that answer */
    uint32_t relief;           /* counts the signs of room: grants, completions, more headroom */
    int64_t polled_at;         /* when the last answered allocate was sent */
    int64_t granted_at;        /* when its last grant came, or 0 */
    int64_t first_miss_at;     /* of a run of picks that had room there but got no grant, or 0 */
    int64_t last_miss_at;
    struct key_id granted_key; /* what that grant was for */
};

struct outlook {
    const struct view *view;
    const struct policy *policy;
    char *label;                /* the application's, or NULL */
    bool has_labels;            /* some key has had one */
    bool lacks_memory;          /* the application has used up its part of the budget */
    uint64_t salt;              /* of the rounding offsets */
    subcluster_set allowed;     /* by the policy, whether or not they are active just now */
    subcluster_set usable;      /* allowed and active */
    subcluster_set up;          /* usable, and answering as far as we know */
    subcluster_set down;        /* those that do not answer, usable or not */
    subcluster_set heard;       /* those whose headroom means something */
    subcluster_set outgrown;    /* those that have gained a node beyond their known maximum */
    struct prospect *prospects; /* by sub-cluster */
    struct blend blend;         /* the last one worked out; `over` is empty if it is out of date */
};

void outlook_note_maximum(struct outlook *outlook, int subcluster, const struct resource *maximum);

/* An RM's maximum follows its largest node, up to a limit that no reply tells. Returns true if the
 * sub-cluster is `outgrown` from this node on. */
bool outlook_note_node(struct outlook *outlook, int subcluster, const struct resource *capability);

/* The Capacity Scheduler reports no headroom until it has tried to place something, so a zero
 * counts only from an RM that has granted or reported more. */
void outlook_note_headroom(struct outlook *outlook, int subcluster, const struct resource *headroom,
                           bool granted);

/* The members of `among` whose maximum is known. */
subcluster_set outlook_known(const struct outlook *outlook, subcluster_set among);

/* The members of `among` whose maximum holds `size`, or is not known. */
subcluster_set outlook_holding(const struct outlook *outlook, subcluster_set among,
                               const struct resource *size);

/* The same, or if there are none, the outgrown members: it is for their RMs to refuse the size. */
subcluster_set outlook_worth_asking(const struct outlook *outlook, subcluster_set among,
                                    const struct resource *size);

/* The key's node label, or else the application's; "" for the default partition. */
const char *outlook_label(const struct outlook *outlook, const struct key *key);

/* The members of `among` that have the key's partition. If none that the policy allows is known to
 * have it, that is all of them, so that the RMs themselves say what is wrong. */
subcluster_set outlook_with_partition(const struct outlook *outlook, subcluster_set among,
                                      const struct key *key);

/* Where the key's demand may wait now. */
subcluster_set outlook_eligible(const struct outlook *outlook, const struct key *key);

/* How many containers of the key the sub-cluster's headroom promises; 0 if it is unheard. */
int32_t outlook_promise(const struct outlook *outlook, int subcluster, const struct key *key);

/* The blend over a set that is not empty. It holds until the next call. */
const struct blend *outlook_blend(struct outlook *outlook, subcluster_set over);

double outlook_offset(const struct outlook *outlook, const struct key *key);

#endif
