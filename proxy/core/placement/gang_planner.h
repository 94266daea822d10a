/* Decides when a gang asks the RMs, and when it gives back what it holds. docs/gangs.md has what a
 * job sees of it. placement_planner.c picks the hosts, and grant_matching.c holds the grants. */
#ifndef PROXY_CORE_PLACEMENT_GANG_PLANNER_H
#define PROXY_CORE_PLACEMENT_GANG_PLANNER_H

#include "proxy/core/state/state.h"

struct gang_listings {
    subcluster_set wanted;
    subcluster_set urgent;
};

/* It begins each plan. Nothing is decided by the `aged` listings. Returns those that the next
 * review needs. */
struct gang_listings gang_planner_review(struct application *application, const struct step *step,
                                         subcluster_set aged);

/* What a placed key may ask of the RMs now. */
struct gang_allowance {
    int32_t containers;
    subcluster_set subclusters;
    const char *obstacle; /* why that is nothing */
};
struct gang_allowance gang_planner_allowance(const struct application *application,
                                             const struct key *key);

/* Gives back containers that are nearing the RM's expiry, whether or not the AM calls. Home
 * hears of it at the next heartbeat, since any call would keep a dead AM's attempt alive. */
void gang_planner_watch_expiry(struct application *application, const struct step *step);

#endif
