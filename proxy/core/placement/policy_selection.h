/* Which policy an application is under: its queue's, or the choice that its tag selects. */
#ifndef PROXY_CORE_PLACEMENT_POLICY_SELECTION_H
#define PROXY_CORE_PLACEMENT_POLICY_SELECTION_H

#include "proxy/core/state/state.h"

/* Its policy among `queues`, which it lives as long as. Home has described the application. */
const struct policy *policy_selection_policy(const struct application *application,
                                             const struct queues *queues);

/* The same among the view's, after reading the tag anew. It sets `policy_choice`, and logs a change
 * of it. */
const struct policy *policy_selection_follow(struct application *application,
                                             const struct step *step);

#endif
