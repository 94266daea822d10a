/* Which policy an application is under, its queue's or the choice that its tag selects, and which
 * RMs that policy may use now. */
#ifndef PROXY_CORE_PLACEMENT_POLICY_SELECTION_H
#define PROXY_CORE_PLACEMENT_POLICY_SELECTION_H

#include "proxy/core/state/state.h"

/* Follows a change of the view: its topology, its drains and its policies. */
void policy_selection_follow_view(struct application *application);

/* Points the ledger at the policy and at the RMs that can be asked, if either has changed. */
void policy_selection_update(struct application *application, const struct step *step);

/* The queue or the tags may have changed. */
void policy_selection_invalidate(struct application *application);

/* Its policy among `queues`, which it lives as long as. Home has described the application. */
const struct policy *policy_selection_find(const struct application *application,
                                           const struct queues *queues);

#endif
