/* How the picker compares hosts: by the gather that each would begin, and one with another. */
#ifndef POLICIES_PLACEMENT_RANKING_H
#define POLICIES_PLACEMENT_RANKING_H

#include "policies/placement/candidates.h"

/* gathering.c */
/* The scopes of the gather rules that the question's first pick would begin. */
struct gathering {
    bool begins;
    bool by[SCOPE_ANYWHERE];
};

struct gathering gathering_of(const struct candidates *candidates);

/* True if a pick there would begin a gather where an earlier pick has failed. */
bool gathering_failed_at(struct gathering gathering, struct candidates *candidates,
                         const struct candidate *candidate);

/* Marks as passed over the allowed hosts whose domain can hold fewer of the question's containers
 * than another. */
void gathering_narrow(struct gathering gathering, struct candidates *candidates);

/* ranking.c. Which of one sub-cluster's hosts is the best to pick: a heap with the best on top. */

/* From best to worst. A host whose pick has failed may have less room than its listing says. */
enum room_class { ROOM_FREE, ROOM_UNCERTAIN, ROOM_NONE };

/* A host can be in one ranking of each span at once. */
enum ranking_span { RANKING_NEAR, RANKING_WIDE };

struct ranking {
    enum ranking_span span;
    enum room_class room_class;
    bool packs; /* fuller hosts come first */
    candidate_array hosts;
};

/* Negative if `a` is better by what outweighs its sub-cluster, positive if `b` is, and else 0. */
int ranking_compare_standing(const struct ranking *ranking, const struct candidate *a,
                             const struct candidate *b);

/* Decides between hosts of equal standing. */
bool ranking_is_fitter(const struct ranking *ranking, const struct candidate *a,
                       const struct candidate *b);

/* Makes a heap of the hosts that have been pushed. */
void ranking_sort(struct ranking *ranking);

/* Moves a host that has just changed to its place. One that is not there is ignored. */
void ranking_update(struct ranking *ranking, struct candidate *host);

void ranking_drop_best(struct ranking *ranking);

#endif
