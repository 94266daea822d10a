/* Counts grants against what the AM wants, whether the ledger or the wishes hold that. */
#ifndef PROXY_CORE_CLAIMS_H
#define PROXY_CORE_CLAIMS_H

#include "proxy/core/state.h"

/* Books a new grant as undelivered. False if it fits no ask or breaks a required rule. */
bool claims_take(struct application *application, const struct turn *turn, int subcluster,
                 const struct container *container);

/* Counts a grant that was taken before against the rows as they are now. */
bool claims_hold_again(struct application *application, int subcluster,
                       const struct container *container, struct hold *hold);

/* Asks again for a grant that will not reach the AM, if it is held. */
void claims_drop(struct application *application, struct grant *grant);

/* Around any change of the AM's rows: the undelivered grants let go of them, and afterwards are
 * counted against them again. Those that no longer fit are released. */
void claims_lift(struct application *application);
void claims_refit(struct application *application, const struct turn *turn);

/* Counts the grants that have waited for a listing against their racks, once it has come. Those
 * that do not fit are released. The others' sub-clusters stay in `racks_unknown`. */
void claims_learn_racks(struct application *application, const struct turn *turn);

#endif
