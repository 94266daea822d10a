/* Works out whether a gang fits the listed hosts, by picking hosts for it without asking any RM. */
#ifndef PROXY_CORE_PLACEMENT_GANG_FIT_H
#define PROXY_CORE_PLACEMENT_GANG_FIT_H

#include "policies/placement/picker.h"
#include "proxy/core/state/state.h"

/* The keys of the current gang that want something. */
struct gang_members {
    struct application *application;
    const struct step *step;
    struct gang_terms terms;
    ARRAY(struct key *) keys;
    int64_t asked;
    int64_t held;
};

struct gang_part {
    int32_t containers; /* beyond those that the key holds */
    pick_array picks;   /* for them; none if the gang is too large to be examined whole */
};

struct gang_fit {
    subcluster_set over;
    int64_t containers;      /* that the gang holds, or that have room; at most its size */
    struct gang_part *parts; /* one for each of the keys */
    size_t worst_tier;       /* of any pick, by its place in the key's list of tiers */
};

/* Puts the keys that are hardest to place first. Call it before the functions below. */
void gang_fit_sort(struct gang_members *members);

/* On the hosts of those sub-clusters, as they are listed. */
struct gang_fit gang_fit_now(const struct gang_members *members, subcluster_set over);

/* How many would fit if no host were used, down, drained or blacklisted, and every preferred rule
 * and ladder had given way. */
int64_t gang_fit_at_best(const struct gang_members *members);

/* False if the RMs' headroom, which shows the queue's and the user's limits, is less than the parts
 * need. */
bool gang_fit_has_headroom(const struct gang_members *members, const struct gang_fit *fit);

/* The same as `wide`, which fits, but within one sub-cluster if one has room for all of it. */
struct gang_fit gang_fit_in_one_subcluster(const struct gang_members *members,
                                           const struct gang_fit *wide);

#endif
