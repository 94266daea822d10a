/* Where a gather begins. Its first container decides the host, rack or sub-cluster of all the
 * others, so that one is picked with all of them in mind. */
#ifndef POLICIES_PLACEMENT_GATHERING_H
#define POLICIES_PLACEMENT_GATHERING_H

#include "policies/placement/candidates.h"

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

#endif
