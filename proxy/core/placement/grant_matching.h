/* Counts grants against what the AM wants, whether the ledger or the placed demand holds that. */
#ifndef PROXY_CORE_PLACEMENT_GRANT_MATCHING_H
#define PROXY_CORE_PLACEMENT_GRANT_MATCHING_H

#include "proxy/core/state/state.h"

/* Books a new grant as undelivered. False if it fits no ask or breaks a required rule. */
bool grant_matching_take(struct application *application, const struct step *step, int subcluster,
                         const struct container *container);

/* Counts a grant that was taken before against the rows as they are now. */
bool grant_matching_reserve_again(struct application *application, int subcluster,
                                  const struct container *container,
                                  struct grant_reservation *reservation);

/* Asks again for a grant that will not reach the AM, if it is reserved. */
void grant_matching_drop(struct application *application, struct grant *grant);

/* Around any change of the AM's rows: the undelivered grants let go of them, and afterwards are
 * counted against them again. Those that no longer fit are released. */
void grant_matching_unreserve_all(struct application *application);
void grant_matching_reserve_all(struct application *application, const struct step *step);

/* Counts the grants that have waited for a listing against their racks, once it has come. Those
 * that do not fit are released. The others' sub-clusters stay in `racks_unknown`. */
void grant_matching_learn_racks(struct application *application, const struct step *step);

#endif
